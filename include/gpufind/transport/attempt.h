/* One try at one host: its deadline, how far it got, and why it failed. */
#ifndef GPUFIND_TRANSPORT_ATTEMPT_H
#define GPUFIND_TRANSPORT_ATTEMPT_H

#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>

#include "gpufind/base/error.h"

enum step {
    STEP_SETTINGS,
    STEP_NAME,
    STEP_TCP,
    STEP_HOST_KEY,
    STEP_LOGIN,
    STEP_COMMAND,
    STEP_COUNT
};

enum fault {
    FAULT_NONE,
    FAULT_TIMEOUT,
    FAULT_UNREACHABLE,
    FAULT_HOST_KEY,
    FAULT_AUTH,
    FAULT_LOCKED_KEY,  /* a passphrase would help */
    FAULT_UNSUPPORTED, /* libssh lacks a feature, named in the text; the host refused nothing */
    FAULT_CANCELLED,
    FAULT_OTHER,
};

struct trace {
    enum step step; /* the last step begun */
    double seconds[STEP_COUNT];
    enum fault fault;
    struct error error;
};

/* One thread makes the attempt; another thread may read the atomic members. */
struct attempt {
    double timeout;
    int cancel_fd; /* readable once the result is no longer wanted; -1 for none */
    _Atomic double deadline;
    _Atomic double last_progress;
    _Atomic(enum step) step;
    atomic_int blocking_fd; /* see attempt_may_block_on */
    bool repeatable;        /* running the script twice would do no harm */
    double step_began;
    const char *unsupported; /* set by attempt_fail_unsupported */
    struct trace trace;
};

/* Starts with a short fixed deadline, which covers only the look-up of the SSH settings. */
void attempt_begin(struct attempt *attempt, double timeout, int cancel_fd);
/* Sets the deadline to `timeout` seconds from now, and begins STEP_NAME. */
void attempt_start_clock(struct attempt *attempt);
/* Ensures that a few seconds remain, for work that follows the last byte from the host. */
void attempt_extend(struct attempt *attempt);
void attempt_step(struct attempt *attempt, enum step step);
/* Adds the time spent in the current step to the trace. */
void attempt_end(struct attempt *attempt);

/* Records the fault and returns false. */
bool attempt_fail(struct attempt *attempt, enum fault fault, const char *format, ...)
    PRINTF_LIKE(3);
/* The same for what libssh lacks. `feature` must be a constant, since it outlives the attempt. */
bool attempt_fail_unsupported(struct attempt *attempt, const char *feature);
void attempt_clear_fault(struct attempt *attempt);
/* Fills `trace` as for an attempt that ran out of time at `step`. */
void attempt_describe_timeout(enum step step, double timeout, struct trace *trace);

/*
 * attempt_poll and attempt_wait return false, with the fault set, at the deadline or on
 * cancellation.
 */
enum { ATTEMPT_MAX_FDS = 8 };
/* Returns when any of `fds` is ready, or after `max_wait` seconds if `max_wait` is above zero. */
bool attempt_poll(struct attempt *attempt, struct pollfd *fds, size_t count, double max_wait);
/* Waits briefly on the condition variable; call it in a loop, with the mutex `held` locked. */
bool attempt_wait(struct attempt *attempt, pthread_cond_t *changed, pthread_mutex_t *held);

/* Registers a socket that a library will block on, so that attempt_interrupt can end the wait. */
void attempt_may_block_on(struct attempt *attempt, int fd);
void attempt_interrupt(struct attempt *attempt);
/* Releases the registered socket. Call this only when no thread uses or watches the attempt. */
void attempt_release(struct attempt *attempt);

#endif
