/* A worker runs one probe or one task on one host, on a thread of its own. */
#ifndef GPUFIND_POLL_WORKER_H
#define GPUFIND_POLL_WORKER_H

#include "gpufind/poll/probe.h"
#include "gpufind/poll/task.h"
#include "gpufind/poll/worker_pool.h"

struct worker {
    struct work work; /* first, so that the pool's work can be cast to its worker */
    struct connection *connection;
    struct task *task; /* for the coordinator thread only; NULL once the task is cancelled */
    char *script;      /* the task's script; NULL for a probe */
    bool changes_claims;
    bool keep;      /* leave the connection open afterwards */
    double max_age; /* a cached reading this young will do instead of the probe */

    /* Results. */
    bool cached;
    struct host *host;
    struct sections output;
    enum carrier carrier;
    const char *reason;
};

/* Makes a worker for a probe if `task` is NULL. */
struct worker *worker_new(struct connection *connection, struct task *task);
void worker_free(struct worker *worker);

#endif
