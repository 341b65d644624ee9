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
    FAULT_UNSUPPORTED, /* libssh could not, and the host refused nothing; the text says what */
    FAULT_CANCELLED,
    FAULT_OTHER,
};

struct trace {
    enum step step; /* the last one begun */
    double seconds[STEP_COUNT];
    enum fault fault;
    struct error error;
};

/* One thread makes the attempt; another may watch the atomic members. */
struct attempt {
    double timeout;
    int cancel_fd; /* readable once the result is no longer wanted; -1 for none */
    _Atomic double deadline;
    _Atomic double last_progress;
    _Atomic(enum step) step;
    atomic_int blocking_fd; /* see attempt_may_block_on */
    double step_began;
    struct trace trace;
};

/* The first deadline bounds the SSH settings alone. */
void attempt_begin(struct attempt *attempt, double timeout, int cancel_fd);
/* Starts the host's own deadline. */
void attempt_start_clock(struct attempt *attempt);
/* Gives the work that follows the last byte some time of its own. */
void attempt_extend(struct attempt *attempt);
void attempt_step(struct attempt *attempt, enum step step);
void attempt_progress(struct attempt *attempt);
/* Closes the last step's time. */
void attempt_end(struct attempt *attempt);

/* Records the fault and returns false. */
bool attempt_fail(struct attempt *attempt, enum fault fault, const char *format, ...)
    PRINTF_LIKE(3);
void attempt_clear_fault(struct attempt *attempt);
/* The trace of an attempt that ran out of time at `step`. */
void attempt_describe_timeout(enum step step, double timeout, struct trace *trace);

/* The waits return false, with the fault set, at the deadline or on cancellation. */
enum { ATTEMPT_MAX_FDS = 8 };
/* Returns when one of `fds` is ready, or after `max_wait` seconds where that is above zero. */
bool attempt_poll(struct attempt *attempt, struct pollfd *fds, size_t count, double max_wait);
bool attempt_wait(struct attempt *attempt, pthread_cond_t *changed, pthread_mutex_t *held);

/* Names a socket that a library will block on, so that attempt_interrupt can end the wait. */
void attempt_may_block_on(struct attempt *attempt, int fd);
void attempt_interrupt(struct attempt *attempt);
/* Only once no thread uses or watches the attempt. */
void attempt_release(struct attempt *attempt);

#endif
