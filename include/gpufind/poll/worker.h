/* One worker's trip to one host: a probe, or a task that runs someone's script there. */
#ifndef GPUFIND_POLL_WORKER_H
#define GPUFIND_POLL_WORKER_H

#include "gpufind/poll/probe.h"
#include "gpufind/poll/task.h"
#include "gpufind/poll/worker_pool.h"

struct worker {
    struct work work; /* first, so that the pool's work is the worker */
    struct connection *connection;
    struct task *task; /* the coordinator's alone; NULL once nobody waits for it */
    char *script;      /* the task's, or NULL for a probe */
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

/* A probe, where `task` is NULL. */
struct worker *worker_new(struct connection *connection, struct task *task);
void worker_free(struct worker *worker);

#endif
