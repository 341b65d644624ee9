/* Finds, releases and extends claims that exist. */
#ifndef GPUFIND_CLAIM_UPDATE_H
#define GPUFIND_CLAIM_UPDATE_H

#include "gpufind/claim/change.h"

/* One host's part of a claim. It points into the snapshot. */
struct found_claim {
    const struct host *host;
    const struct claim *claim;
};

/*
 * Finds the parts of my claim `id`, or of all that I made with `gpufind claim` if `id` is NULL. The
 * caller frees `parts`.
 */
bool claim_find(const struct snapshot *snapshot, const char *id, struct found_claim **parts,
                size_t *count, struct error *error);
/* Asks the hosts to remove what claim_find finds. Adds "ID HOST GPUS" to `released` for each. */
bool claim_release(const struct remote *remote, const char *id, struct changes *changes,
                   struct strings *released, struct error *error);

/*
 * Extends a claim on all its hosts or on none. A longer copy is held tentatively beside the claim,
 * and replaces it if no booking is in the way.
 */
struct extension {
    const struct remote *remote;
    enum { EXTENSION_HOLDING, EXTENSION_CONFIRMING, EXTENSION_WITHDRAWING, EXTENSION_DONE } stage;
    struct changes changes;
    struct strings hosts, files, longer_files;

    /* The outcome, once extension_step has returned true. */
    bool extended;
    double end; /* the claim's new end */
    struct error error;
};

void extension_start(struct extension *extension, const struct remote *remote, const char *id,
                     double seconds);
/* Does what it can without waiting. Returns true once finished, with nothing left to free. */
bool extension_step(struct extension *extension);

#endif
