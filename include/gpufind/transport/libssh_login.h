/* From a connected socket to a logged-in libssh session, without ever blocking past the deadline.
 */
#ifndef GPUFIND_TRANSPORT_LIBSSH_LOGIN_H
#define GPUFIND_TRANSPORT_LIBSSH_LOGIN_H

#include "gpufind/transport/route.h"

/* Sets the session up as the route's settings say. */
bool libssh_configure(ssh_session session, const struct route *route, struct attempt *attempt);
/* Exchanges keys, verifies the host's, and logs in. */
bool libssh_login(ssh_session session, struct route *route, struct attempt *attempt);
/* Waits until the session can go on. False, with the fault set, where it was closed. */
bool libssh_wait(ssh_session session, double max_wait, struct attempt *attempt);
bool libssh_is_closed(ssh_session session);

#endif
