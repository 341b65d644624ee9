/* Proves the user's identity over libssh, by every means of ssh's that asks the user nothing. */
#ifndef GPUFIND_TRANSPORT_LIBSSH_AUTH_H
#define GPUFIND_TRANSPORT_LIBSSH_AUTH_H

#include "gpufind/transport/route.h"

/* Call it after libssh_handshake. */
bool libssh_authenticate(ssh_session session, struct route *route, struct attempt *attempt);

#endif
