/* Takes a libssh session from a connected socket to a trusted host, never blocking past the
 * deadline. */
#ifndef GPUFIND_TRANSPORT_LIBSSH_LOGIN_H
#define GPUFIND_TRANSPORT_LIBSSH_LOGIN_H

#include "gpufind/transport/route.h"

/* Sets the session up as the route's settings say. */
bool libssh_configure(ssh_session session, const struct route *route, struct attempt *attempt);
/* Exchanges keys and verifies the host key. */
bool libssh_handshake(ssh_session session, struct route *route, struct attempt *attempt);
/* Waits for the session's socket. False, with the fault set, if the session was closed. */
bool libssh_wait(ssh_session session, double max_wait, struct attempt *attempt);
bool libssh_is_closed(ssh_session session);

#endif
