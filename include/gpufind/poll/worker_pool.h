/* Runs work on threads, and gives up on any that outstays its deadline. */
#ifndef GPUFIND_POLL_WORKER_POOL_H
#define GPUFIND_POLL_WORKER_POOL_H

#include "gpufind/transport/attempt.h"

struct worker_pool;

struct work {
    void (*run)(struct work *work); /* runs on a thread of its own */
    double timeout;
    struct attempt attempt;

    /* The pool's own. */
    struct worker_pool *pool;
    struct work *next;
    pthread_t thread;
    bool has_thread;
    atomic_bool finished;
    bool abandoned; /* it was reported as overdue */
};

struct worker_pool *worker_pool_new(size_t max_in_flight);
/* False, and the pool is left alone, while a thread is still stuck. */
bool worker_pool_free(struct worker_pool *pool);

void worker_pool_submit(struct worker_pool *pool, struct work *work);
/* Starts what may start, and sleeps until news, `until`, a signal, or input on `wake_fd` (or -1).
 */
void worker_pool_wait(struct worker_pool *pool, double until, int wake_fd);
/*
 * The next work with news, or NULL. Where `overdue` is set, its thread still owns all but the
 * atomic members, and the work is returned once more when that thread ends.
 */
struct work *worker_pool_collect(struct worker_pool *pool, bool *overdue);
/* Tells every work to end. Those that never started are collected as finished. */
void worker_pool_cancel(struct worker_pool *pool);
bool worker_pool_is_idle(const struct worker_pool *pool);

#endif
