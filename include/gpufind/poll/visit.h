/* One worker's trip to one host: a probe, or an errand that runs someone's script there. */
#ifndef GPUFIND_POLL_VISIT_H
#define GPUFIND_POLL_VISIT_H

#include "gpufind/poll/crew.h"
#include "gpufind/poll/errand.h"
#include "gpufind/poll/probe.h"

struct visit {
    struct task task; /* first, so that the crew's task is the visit */
    struct station *station;
    struct errand *errand; /* the coordinator's alone; NULL once nobody waits for it */
    char *script;          /* the errand's, or NULL for a probe */
    bool changes_claims;
    bool keep; /* leave the connection open */

    double max_age; /* a remembered reading this young will do */

    /* Results. */
    bool recalled;
    struct host *host;
    struct sections output;
    enum carrier carrier;
    const char *reason;
};

/* A probe, where `errand` is NULL. */
struct visit *visit_new(struct station *station, struct errand *errand);
void visit_free(struct visit *visit);

#endif
