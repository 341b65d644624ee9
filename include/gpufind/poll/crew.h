/* Runs tasks on threads, and gives up on any that outstays its deadline. */
#ifndef GPUFIND_POLL_CREW_H
#define GPUFIND_POLL_CREW_H

#include "gpufind/transport/attempt.h"

struct crew;

struct task {
    void (*work)(struct task *task); /* runs on a thread of its own */
    double timeout;
    struct attempt attempt;

    /* The crew's own. */
    struct crew *crew;
    struct task *next;
    pthread_t thread;
    bool has_thread;
    atomic_bool finished;
    bool abandoned; /* it was reported as overdue */
};

struct crew *crew_new(size_t most_in_flight);
/* False, and the crew is left alone, while a thread is still stuck. */
bool crew_free(struct crew *crew);

void crew_submit(struct crew *crew, struct task *task);
/* Starts what may start, and sleeps until news, `until`, a signal, or input on `wake_fd` (or -1).
 */
void crew_wait(struct crew *crew, double until, int wake_fd);
/*
 * The next task with news, or NULL. Where `overdue` is set, its thread still owns all but the
 * atomic members, and the task is returned once more when that thread ends.
 */
struct task *crew_collect(struct crew *crew, bool *overdue);
/* Tells every task to end. Those that never started are collected as finished. */
void crew_cancel(struct crew *crew);
bool crew_is_idle(const struct crew *crew);

#endif
