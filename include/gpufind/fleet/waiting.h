/* Who waits, across the fleet: each request once, though it has a ticket on many hosts. */
#ifndef GPUFIND_FLEET_WAITING_H
#define GPUFIND_FLEET_WAITING_H

#include "gpufind/fleet/snapshot.h"

struct waiting_request {
    const struct ticket *ticket; /* the one with the best place; the snapshot owns it */
    bool mine;
    long held; /* all the GPUs that its owner has */
    struct strings hosts;
    struct strings kept; /* HOST:GPU, for each idle device that is due to it */
};

struct waiting {
    struct waiting_request *requests; /* by place, and then the oldest first */
    size_t count;
};

/* The GPUs that a user has claimed, or uses without a claim, on all hosts. NULL is me. */
long waiting_count_held(const struct snapshot *snapshot, const char *user);
struct waiting waiting_collect(const struct snapshot *snapshot);
size_t waiting_count(const struct snapshot *snapshot);
/* The array "waiting" of the JSON documents. */
json_t *waiting_write(const struct snapshot *snapshot);
/* Adds that array to the document, unless nobody waits. */
void waiting_add_to(json_t *document, const struct snapshot *snapshot);
void waiting_free(struct waiting *waiting);

#endif
