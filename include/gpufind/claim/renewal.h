/* Keeps a job's lease on all its hosts while the job cannot start yet. */
#ifndef GPUFIND_CLAIM_RENEWAL_H
#define GPUFIND_CLAIM_RENEWAL_H

#include "gpufind/claim/allocation.h"

struct renewal {
    const struct remote *remote;
    const struct allocation *lease;
    struct changes changes;
    double sent, due;
    double good_until; /* when the lease lapses, at the earliest */
    bool in_doubt;     /* the last renewal failed */
};

enum renewal_state {
    RENEWAL_HELD, /* for long enough to start the job */
    RENEWAL_UNSURE,
    RENEWAL_LOST,
};

/* `lease` has just been acquired, and must outlive the renewal. An empty one is always held. */
void renewal_start(struct renewal *renewal, const struct remote *remote,
                   const struct allocation *lease);
/* Does what it can without waiting. */
enum renewal_state renewal_step(struct renewal *renewal, struct error *error);
/* The lease stays, until it lapses or is withdrawn. */
void renewal_stop(struct renewal *renewal);

#endif
