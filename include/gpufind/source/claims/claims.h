/* The claims on a host: the scripts that list and change them, and what the listing means. */
#ifndef GPUFIND_SOURCE_CLAIMS_CLAIMS_H
#define GPUFIND_SOURCE_CLAIMS_CLAIMS_H

#include "gpufind/base/buffer.h"
#include "gpufind/base/sections.h"
#include "gpufind/fleet/claim.h"

enum { CLAIMS_HOLD_SECONDS = 15, CLAIMS_LEASE_SECONDS = 60, CLAIMS_MAX_NOTE_LENGTH = 200 };

void claims_add_list_script(struct buffer *script, const char *folder);
/* Defines the shell functions of claims_change.sh. */
void claims_add_functions(struct buffer *script, const char *folder);
/* A script that calls one of those functions with the words up to a NULL, and then lists. */
char *claims_change_script(const char *folder, ...) __attribute__((sentinel));
/* The part of a new claim's text that follows its times. */
char *claims_describe(const struct claim *claim);

/* Whether the change was made; where not, `error` says why. */
bool claims_changed(const struct sections *output, struct error *error);
/* Replaces the host's claims with those listed at wall time `now`, where the output has a listing.
 */
void claims_read(const struct sections *output, double now, struct host *host);

#endif
