/*
 * All that claims, jobs and batches know of the hosts and the clock. The poller provides it, and
 * tests provide a fake. No call waits: code that uses a remote is written as a step function, which
 * its caller calls again whenever the poller has had a turn.
 */
#ifndef GPUFIND_POLL_REMOTE_H
#define GPUFIND_POLL_REMOTE_H

#include "gpufind/config/config.h"
#include "gpufind/fleet/snapshot.h"
#include "gpufind/poll/task.h"

struct remote {
    void *context; /* the first argument of every function */

    /* Ranked. The snapshot, and all that points into it, is valid until the poller's next turn. */
    const struct snapshot *(*snapshot)(void *context);
    /* NULL for a name that is not among the hosts. */
    const struct target *(*target)(void *context, const char *host);
    /*
     * Queues a task, which must stay where it is until it is done or cancelled. A host runs its
     * tasks in order. If a task lists the host's claims, the snapshot has them once it is done.
     */
    void (*send)(void *context, const char *host, struct task *task);
    /* Stops waiting for a task. It may still run. */
    void (*cancel)(void *context, const char *host, struct task *task);
    /* Has the host read again as soon as possible. */
    void (*probe)(void *context, const char *host);

    double (*now)(void);    /* as clock_now */
    double (*wall)(void);   /* as clock_wall */
    double (*random)(void); /* as random_fraction */
};

static inline const struct snapshot *remote_snapshot(const struct remote *remote)
{
    return remote->snapshot(remote->context);
}

static inline const struct target *remote_target(const struct remote *remote, const char *host)
{
    return remote->target(remote->context, host);
}

static inline void remote_send(const struct remote *remote, const char *host, struct task *task)
{
    remote->send(remote->context, host, task);
}

static inline void remote_probe(const struct remote *remote, const char *host)
{
    remote->probe(remote->context, host);
}

/* Cancels the task if it is still on its way, and clears it. */
static inline void remote_discard(const struct remote *remote, const char *host, struct task *task)
{
    if (task->call.count > 0 && !task->done)
        remote->cancel(remote->context, host, task);
    task_clear(task);
}

#endif
