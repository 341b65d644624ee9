/* Finding, releasing and extending claims that exist. */
#ifndef GPUFIND_CLAIM_UPDATE_H
#define GPUFIND_CLAIM_UPDATE_H

#include "gpufind/fleet/claim.h"
#include "gpufind/poll/poller.h"

/* One host's part of a claim. It points into the snapshot. */
struct found_claim {
    const struct host *host;
    const struct claim *claim;
};

/* The parts of my claim `id`, or for NULL of all that I made by hand. The caller frees the array.
 */
bool claim_find(const struct snapshot *snapshot, const char *id, struct found_claim **parts,
                size_t *count, struct error *error);
/* Adds "ID HOST GPUS" to `released` for each part. */
bool claim_release(struct poller *poller, const char *id, struct strings *released,
                   struct error *error);
/* On all its hosts or on none. `end` receives its new end. */
bool claim_extend(struct poller *poller, const char *id, double seconds, double *end,
                  struct error *error);

#endif
