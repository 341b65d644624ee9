/*
 * The login failures that libssh and OpenSSH share, so that both are reported in the same words.
 * Each function records the fault in the attempt and returns false.
 */
#ifndef GPUFIND_TRANSPORT_ROUTE_FAIL_H
#define GPUFIND_TRANSPORT_ROUTE_FAIL_H

#include "gpufind/transport/route.h"

/* The host accepted the connection, and closed it before its greeting. */
bool route_fail_turned_away(struct attempt *attempt);
bool route_fail_unknown_key(const struct route *route, struct attempt *attempt);
bool route_fail_changed_key(struct route *route, struct attempt *attempt);
bool route_fail_revoked_key(struct attempt *attempt);
/* Also asks the keyring to prompt for the passphrase of the key at `path` later. */
bool route_fail_locked_key(const struct route *route, const char *path, struct attempt *attempt);
/* `wants_more` means that the host asks for a password or a second factor. */
bool route_fail_login(const struct route *route, bool wants_more, struct attempt *attempt);

#endif
