/* Chooses which of a batch's waiting jobs start next, and where. Nothing is sent to a host. */
#ifndef GPUFIND_BATCH_PLANNER_H
#define GPUFIND_BATCH_PLANNER_H

#include "gpufind/batch/batch.h"

/*
 * The devices that the batch's jobs have, or are about to get. No job is put in their way, even if
 * their leases are gone. A zeroed one is empty.
 */
struct holdings {
    struct lookup seen;
    struct strings uuids;    /* each once */
    struct strings unshared; /* those that no job may join */
    long unlisted;           /* how many of them the snapshot has no lease for yet */
};

/* The holdings of the open attempts. */
struct holdings holdings_of(const struct batch *batch);
void holdings_add(struct holdings *holdings, const struct strings *uuids, bool shared);
void holdings_free(struct holdings *holdings);

/* Fails the waiting jobs that none of `hosts` could ever run. */
void planner_refuse_impossible(struct batch *batch, const struct snapshot *hosts);
/* False if nothing can start now. The plan's positions are those in the batch's `listed`. */
bool planner_next(const struct batch *batch, const struct snapshot *hosts,
                  const struct holdings *holdings, struct plan *plan);

#endif
