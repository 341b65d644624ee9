/* One worker's trip to one host: a probe, or an errand that runs someone's script there. */
#ifndef GPUFIND_POLL_VISIT_H
#define GPUFIND_POLL_VISIT_H

#include "gpufind/poll/crew.h"
#include "gpufind/poll/probe.h"

struct visit {
    struct task task; /* first, so that the crew's task is the visit */
    struct station *station;
    bool keep; /* leave the connection open */

    double max_age; /* a remembered reading this young will do */

    /* Results. */
    bool recalled;
    struct host *host;
    struct sections output;
    enum carrier carrier;
    const char *reason;
};

struct visit *visit_new(struct station *station);
void visit_free(struct visit *visit);

#endif
