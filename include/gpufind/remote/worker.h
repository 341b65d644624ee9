/* A worker runs one probe or one task on one host, on a thread of its own. */
#ifndef GPUFIND_REMOTE_WORKER_H
#define GPUFIND_REMOTE_WORKER_H

#include "gpufind/remote/daemon/client.h"
#include "gpufind/remote/task.h"
#include "gpufind/remote/worker_pool.h"

struct worker {
    struct work work; /* first, so that the pool's work can be cast to its worker */
    struct connection *connection;
    struct task *task;        /* for the coordinator thread only; NULL once the task is cancelled */
    char *functions, *script; /* the task's definitions and its call; NULL for a probe */
    bool changes_claims;
    bool keep;            /* leave the connection open afterwards */
    double max_age;       /* a cached reading this young will do instead of the probe */
    _Atomic double began; /* the wall time at which the thread began */

    struct delegation *delegation; /* the way to the daemon, or NULL */
    bool shares_master;            /* do not keep a session of the user's ControlMaster */

    /* Results. */
    bool delegated;
    bool cached;
    struct host *host;
    struct sections output;
    enum carrier carrier;
    const char *reason;
};

/* Makes a worker for a probe if `task` is NULL. */
struct worker *worker_new(struct connection *connection, struct task *task);
void worker_free(struct worker *worker);
/* Describes an overdue worker in `trace`. For a probe, returns the failed host; otherwise NULL. */
struct host *worker_give_up(const struct worker *worker, struct trace *trace);

void connection_init(struct connection *connection, const struct target *target,
                     struct transport *transport);
void connection_set_paths(struct connection *connection, const struct strings *paths);
void connection_free(struct connection *connection);

#endif
