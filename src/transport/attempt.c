#include "gpufind/transport/attempt.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "gpufind/base/clock.h"

static const double SETTINGS_TIMEOUT = 5;

void attempt_begin(struct attempt *attempt, double timeout, int cancel_fd)
{
    attempt->timeout = timeout;
    attempt->cancel_fd = cancel_fd;
    attempt->repeatable = false;
    attempt->step_began = clock_now();
    attempt->trace = (struct trace){0};
    atomic_init(&attempt->deadline, attempt->step_began + SETTINGS_TIMEOUT);
    atomic_init(&attempt->last_progress, attempt->step_began);
    atomic_init(&attempt->step, STEP_SETTINGS);
    atomic_init(&attempt->blocking_fd, -1);
}

void attempt_start_clock(struct attempt *attempt)
{
    attempt->deadline = clock_now() + attempt->timeout;
    attempt_step(attempt, STEP_NAME);
}

void attempt_extend(struct attempt *attempt)
{
    attempt->deadline = fmax(attempt->deadline, clock_now() + SETTINGS_TIMEOUT);
}

void attempt_end(struct attempt *attempt)
{
    double now = clock_now();
    attempt->trace.seconds[attempt->trace.step] += now - attempt->step_began;
    attempt->step_began = now;
}

void attempt_step(struct attempt *attempt, enum step step)
{
    attempt_end(attempt);
    attempt->step = attempt->trace.step = step;
    attempt->last_progress = clock_now();
}

bool attempt_fail(struct attempt *attempt, enum fault fault, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = xvformat(format, arguments);
    va_end(arguments);
    attempt->trace.fault = fault;
    error_set(&attempt->trace.error, "%s", text);
    free(text);
    return false;
}

bool attempt_fail_unsupported(struct attempt *attempt, const char *feature)
{
    attempt->unsupported = feature;
    return attempt_fail(attempt, FAULT_UNSUPPORTED, "%s", feature);
}

void attempt_clear_fault(struct attempt *attempt)
{
    attempt->trace.fault = FAULT_NONE;
    attempt->trace.error.text[0] = '\0';
}

void attempt_describe_timeout(enum step step, double timeout, struct trace *trace)
{
    static const char *const messages[STEP_COUNT] = {
        [STEP_SETTINGS] = "ssh -G did not finish",
        [STEP_NAME] = "the name was not resolved",
        [STEP_TCP] = "no answer",
        [STEP_HOST_KEY] = "no SSH handshake",
        [STEP_LOGIN] = "the login did not finish",
        [STEP_COMMAND] = "the command did not finish",
    };
    trace->step = step;
    trace->fault = FAULT_TIMEOUT;
    error_set(&trace->error, "%s in %s", messages[step],
              units_time(step == STEP_SETTINGS ? SETTINGS_TIMEOUT : timeout).text);
}

static bool time_out(struct attempt *attempt)
{
    attempt_describe_timeout(attempt->trace.step, attempt->timeout, &attempt->trace);
    return false;
}

bool attempt_poll(struct attempt *attempt, struct pollfd *fds, size_t count, double max_wait)
{
    struct pollfd all[ATTEMPT_MAX_FDS + 1] = {{.fd = attempt->cancel_fd, .events = POLLIN}};
    for (size_t i = 0; i < count; i++)
        all[i + 1] = (struct pollfd){.fd = fds[i].fd, .events = fds[i].events};
    double deadline = attempt->deadline;
    if (clock_now() >= deadline)
        return time_out(attempt);
    int ready =
        poll(all, (nfds_t)count + 1,
             clock_ms_until(max_wait > 0 ? fmin(deadline, clock_now() + max_wait) : deadline));
    if (ready < 0 && errno != EINTR)
        return attempt_fail(attempt, FAULT_OTHER, "poll: %s", strerror(errno));
    if (all[0].revents)
        return attempt_fail(attempt, FAULT_CANCELLED, "cancelled");
    for (size_t i = 0; i < count; i++)
        fds[i].revents = all[i + 1].revents;
    if (ready > 0)
        attempt->last_progress = clock_now();
    return true;
}

bool attempt_wait(struct attempt *attempt, pthread_cond_t *changed, pthread_mutex_t *held)
{
    if (clock_now() >= attempt->deadline)
        return time_out(attempt);
    if (poll(&(struct pollfd){.fd = attempt->cancel_fd, .events = POLLIN}, 1, 0) > 0)
        return attempt_fail(attempt, FAULT_CANCELLED, "cancelled");
    double until = clock_wall() + 0.05;
    struct timespec slice = {.tv_sec = (time_t)until, .tv_nsec = (long)(fmod(until, 1) * 1e9)};
    pthread_cond_timedwait(changed, held, &slice);
    return true;
}

void attempt_may_block_on(struct attempt *attempt, int fd)
{
    /* Keep a duplicate: the library may close `fd` while the watching thread still needs it. */
    if (attempt->blocking_fd < 0)
        attempt->blocking_fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    else if (dup2(fd, attempt->blocking_fd) >= 0) /* the watching thread may hold the number */
        fcntl(attempt->blocking_fd, F_SETFD, FD_CLOEXEC);
}

void attempt_interrupt(struct attempt *attempt)
{
    if (attempt->blocking_fd >= 0)
        shutdown(attempt->blocking_fd, SHUT_RDWR);
}

void attempt_release(struct attempt *attempt)
{
    if (attempt->blocking_fd >= 0)
        close(attempt->blocking_fd);
    attempt->blocking_fd = -1;
}
