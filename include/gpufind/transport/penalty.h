/*
 * Avoids logins that are bound to fail. Since OpenSSH 9.8, sshd shuts out an address whose
 * connections keep ending before a login (PerSourcePenalties), and the user's own ssh with it.
 */
#ifndef GPUFIND_TRANSPORT_PENALTY_H
#define GPUFIND_TRANSPORT_PENALTY_H

#include "gpufind/transport/route.h"

/*
 * False, with the fault set, where the host must not be dialled: the login needs a passphrase
 * first, or the host has just refused the same keys and settings. Call route_prepare_login first.
 */
bool penalty_allows_login(struct route *route, struct attempt *attempt);
/* Remembers for later calls how the login ended, where that bears on penalty_allows_login. */
void penalty_record_login(struct route *route, const struct trace *trace);

#endif
