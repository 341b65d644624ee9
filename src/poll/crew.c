/*
 * Who owns what. One thread, the coordinator, calls every function here and owns the lists. A
 * worker owns its task from its start until it sets `finished`; meanwhile the coordinator reads
 * only the attempt's atomic members. Name look-ups, agents and file systems can block a worker
 * for good, so the coordinator never joins one that has not finished.
 */
#include "gpufind/poll/crew.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "gpufind/base/clock.h"
#include "gpufind/poll/admission.h"
#include "gpufind/transport/socket.h"

enum { STACK_SIZE = 512 << 10, MOST_THREADS = 1024 };

/* Workers notice their own deadline; this is only for the ones that cannot. */
static const double GRACE = 0.15;

struct crew {
    struct task *waiting, *last_waiting;
    struct task **running;
    size_t running_count;
    size_t most_in_flight;
    struct admission admission;
    int news[2];   /* workers write a byte when they finish */
    int cancel[2]; /* never read, so one byte wakes every worker */
    bool cancelled;
};

struct crew *crew_new(size_t most_in_flight)
{
    struct crew *crew = xcalloc(1, sizeof *crew);
    crew->most_in_flight = LESSER(most_in_flight, MOST_THREADS);
    if (!socket_pair(crew->news) || !socket_pair(crew->cancel))
        alloc_check(NULL);
    return crew;
}

bool crew_is_idle(const struct crew *crew)
{
    return !crew->waiting && crew->running_count == 0;
}

bool crew_free(struct crew *crew)
{
    if (!crew_is_idle(crew))
        return false;
    for (size_t i = 0; i < 2; i++) {
        socket_close(&crew->news[i]);
        socket_close(&crew->cancel[i]);
    }
    free(crew->running);
    free(crew);
    return true;
}

void crew_submit(struct crew *crew, struct task *task)
{
    task->crew = crew;
    task->next = NULL;
    *(crew->waiting ? &crew->last_waiting->next : &crew->waiting) = task;
    crew->last_waiting = task;
}

static void announce(struct task *task)
{
    int news = task->crew->news[1];
    attempt_end(&task->attempt);
    task->finished = true;
    send(news, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

static void *run_worker(void *argument)
{
    struct task *task = argument;
    task->work(task);
    announce(task);
    return NULL;
}

/* Workers block every signal, so that handlers run on the coordinator. */
static int start_thread(struct task *task)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    int failure = pthread_create(&task->thread, &attributes, run_worker, task);
    pthread_attr_destroy(&attributes);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return failure;
}

static bool start_next(struct crew *crew)
{
    struct task *task = crew->waiting;
    attempt_begin(&task->attempt, task->timeout, crew->cancel[0]);
    int failure = crew->cancelled ? ECANCELED : start_thread(task);
    if (failure == EAGAIN && crew->running_count > 0)
        return false; /* its turn comes when a thread ends */
    task->has_thread = failure == 0;
    crew->waiting = task->next;
    *APPEND(crew->running, crew->running_count) = task;
    if (failure != 0) {
        attempt_fail(&task->attempt, FAULT_OTHER, "cannot start a thread: %s", strerror(failure));
        announce(task);
    }
    return true;
}

static void admit(struct crew *crew)
{
    struct flight flight = {.count = crew->running_count};
    for (size_t i = 0; i < crew->running_count; i++) {
        double progress = crew->running[i]->attempt.last_progress;
        flight.working += progress >= crew->admission.parked_at;
        flight.last_progress = fmax(flight.last_progress, progress);
    }
    enum processors processors =
        flight.working >= ADMISSION_WINDOW ? admission_processors() : PROCESSORS_BUSY;
    size_t room =
        admission_room(&crew->admission, &flight, crew->most_in_flight, clock_now(), processors);
    while (crew->waiting && room > 0 && start_next(crew))
        room--;
}

void crew_wait(struct crew *crew, double until, int wake_fd)
{
    if (crew->waiting)
        admit(crew);
    if (crew->waiting)
        until = fmin(until, clock_now() + admission_tick());
    for (size_t i = 0; i < crew->running_count; i++) {
        const struct task *task = crew->running[i];
        /* The deadline moves when the settings are known, possibly to an earlier time. */
        double deadline = fmin(task->attempt.deadline, clock_now() + task->timeout);
        if (!task->abandoned)
            until = fmin(until, deadline + GRACE);
    }
    struct pollfd fds[] = {{.fd = crew->news[0], .events = POLLIN},
                           {.fd = wake_fd, .events = POLLIN}};
    if (poll(fds, COUNT_OF(fds), clock_ms_until(until)) > 0 && fds[0].revents)
        recv(crew->news[0], (char[MOST_THREADS]){0}, MOST_THREADS, MSG_DONTWAIT);
}

struct task *crew_collect(struct crew *crew, bool *overdue)
{
    double now = clock_now();
    for (size_t i = 0; i < crew->running_count; i++) {
        struct task *task = crew->running[i];
        *overdue = !task->finished;
        if (!*overdue) {
            if (task->has_thread)
                pthread_join(task->thread, NULL);
            attempt_release(&task->attempt);
            crew->running[i] = crew->running[--crew->running_count];
            return task;
        }
        if (!task->abandoned && now >= task->attempt.deadline + GRACE) {
            task->abandoned = true;
            attempt_interrupt(&task->attempt);
            return task;
        }
    }
    return NULL;
}

void crew_cancel(struct crew *crew)
{
    crew->cancelled = true;
    send(crew->cancel[1], "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
    while (crew->waiting)
        start_next(crew);
    for (size_t i = 0; i < crew->running_count; i++)
        attempt_interrupt(&crew->running[i]->attempt);
}
