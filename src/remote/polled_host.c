#include "gpufind/remote/polled_host.h"

#include <math.h>

#include "gpufind/base/clock.h"
#include "gpufind/remote/outcome.h"
#include "gpufind/source/claims/claims.h"
#include "gpufind/source/sources.h"
#include "gpufind/transport/socket.h"

void polled_host_init(struct polled_host *polled, const struct target *target,
                      struct transport *transport, double interval)
{
    connection_init(&polled->connection, target, transport);
    polled->delegation.fd = -1;
    polled->host = probe_unread(target, NULL);
    polled->report.program = sources_slowest(target->group->kind)->program;
    polled->schedule = schedule_new(0);
    polled_host_set_interval(polled, interval);
}

void polled_host_set_interval(struct polled_host *polled, double interval)
{
    double min_interval = polled->connection.target->group->settings.min_interval;
    polled->schedule.interval = interval > 0 ? fmax(interval, min_interval) : 0;
}

void polled_host_rest(struct polled_host *polled, bool resting)
{
    if (polled->schedule.resting && !resting)
        schedule_hurry(&polled->schedule);
    polled->schedule.resting = resting;
    polled->host->resting = polled->host->resting || resting;
    if (polled->without_duplicates)
        polled->without_duplicates->resting = polled->host->resting;
}

void polled_host_set_paths(struct polled_host *polled, const struct strings *paths)
{
    if (host_is_cluster(polled->host))
        return;
    strings_free(&polled->paths);
    strings_extend(&polled->paths, paths);
    if (host_was_read(polled->host) && !machine_was_asked(&polled->host->machine, paths))
        schedule_hurry(&polled->schedule);
}

void polled_host_free(struct polled_host *polled)
{
    strings_free(&polled->paths);
    connection_free(&polled->connection);
    socket_close(&polled->delegation.fd);
    host_free(polled->without_duplicates);
    host_free(polled->host);
    sections_free(&polled->report.output);
}

void polled_host_recall(struct polled_host *polled, double max_age)
{
    struct outcome outcome;
    outcome_load(polled->connection.outcome_path, polled->connection.transport, &outcome);
    host_free(polled->host);
    polled->host = outcome_host(&outcome, polled->connection.target, &polled->paths, max_age);
    polled->schedule = (struct schedule){.due = INFINITY};
    polled->report.cached = true;
    outcome_free(&outcome);
}

bool polled_host_presume_down(struct polled_host *polled)
{
    struct outcome outcome;
    outcome_load(polled->connection.outcome_path, polled->connection.transport, &outcome);
    polled->presumed_down = outcome_is_down(&outcome);
    if (polled->presumed_down) {
        host_free(polled->host);
        polled->host = outcome_host(&outcome, polled->connection.target, &polled->paths, 0);
    }
    outcome_free(&outcome);
    return polled->presumed_down;
}

struct worker *polled_host_next_worker(struct polled_host *polled, bool may_probe, double max_age,
                                       double now)
{
    if (polled->worker || (!polled->tasks && !(may_probe && polled->schedule.due <= now)))
        return NULL;
    struct task *task =
        may_probe && schedule_is_starved(&polled->schedule, now) ? NULL : polled->tasks;
    polled->worker = worker_new(&polled->connection, task);
    polled->worker->keep = polled->keep;
    polled->worker->delegation = &polled->delegation;
    if (!task) {
        connection_set_paths(&polled->connection, &polled->paths);
        polled->worker->max_age = polled->schedule.started == 0 ? max_age : 0;
        schedule_started(&polled->schedule, now);
    }
    return polled->worker;
}

/* After a failed probe, the newest good reading is kept as the host's `last_seen`. */
static void replace_host(struct polled_host *polled, struct host *host)
{
    struct host **seen = host_was_read(polled->host) ? &polled->host : &polled->host->last_seen;
    if (!host_was_read(host) && *seen &&
        (!host->last_seen || host->last_seen->updated <= (*seen)->updated)) {
        host_free(host->last_seen);
        host->last_seen = *seen;
        *seen = NULL;
    }
    host_free(polled->host);
    polled->host = host;
    host->resting = polled->schedule.resting;
}

bool polled_host_retire_old_reading(struct polled_host *polled, double max_age)
{
    double usual = polled->schedule.interval + (polled->host->resting ? SCHEDULE_REST : 0) +
                   2 * polled->connection.target->group->settings.timeout + max_age;
    bool old = polled->schedule.interval > 0 && host_was_read(polled->host) &&
               clock_wall() > fmax(polled->host->updated + usual, polled->host->expires);
    if (old)
        replace_host(polled, probe_unread(polled->connection.target, NULL));
    return old;
}

static void publish(struct polled_host *polled, struct host *host, const struct trace *trace)
{
    replace_host(polled, host ? host : probe_unread(polled->connection.target, trace));
    polled->presumed_down = false;
    polled->report.trace = *trace;
    polled->report.seconds = clock_now() - polled->schedule.started;
    schedule_finished(&polled->schedule, polled->host->status, clock_now());
}

static void end_task(struct polled_host *polled, struct task *task, const struct trace *trace)
{
    polled_host_forget_task(polled, task);
    task->done = true;
    task->ran = trace->fault == FAULT_NONE;
    error_set_kind(&task->error, ERROR_NO_ANSWER, "%s", trace->error.text);
}

static bool is_out_of_reach(const struct polled_host *polled)
{
    bool refused = (polled->host->status == HOST_AUTH || polled->host->status == HOST_KEY) &&
                   !polled->schedule.awaited;
    return refused || (polled->worker && polled->worker->work.abandoned);
}

static void fail_unreachable_tasks(struct polled_host *polled)
{
    struct trace trace = {.fault = FAULT_OTHER};
    error_set(&trace.error, "%s", polled->host->error ? polled->host->error : "it does not answer");
    while (polled->tasks && is_out_of_reach(polled))
        end_task(polled, polled->tasks, &trace);
}

void polled_host_handle_overdue(struct polled_host *polled)
{
    struct trace trace;
    struct host *host = worker_give_up(polled->worker, &trace);
    if (host)
        publish(polled, host, &trace);
    fail_unreachable_tasks(polled);
}

static void finish_task(struct polled_host *polled, struct worker *worker)
{
    const struct trace *trace = &worker->work.attempt.trace;
    if (trace->fault == FAULT_AUTH || trace->fault == FAULT_HOST_KEY) {
        schedule_started(&polled->schedule, clock_now());
        publish(polled, NULL, trace);
    }
    claims_read(&worker->output, clock_wall(), polled->host);
    probe_judge(polled->host, polled->connection.target);
    if (worker->task) {
        worker->task->output = worker->output;
        worker->output = (struct sections){0};
        end_task(polled, worker->task, trace);
    }
    /* Each of the queued tasks would wait just as long for a host that cannot be reached. */
    bool unreached = trace->step < STEP_COMMAND &&
                     (trace->fault == FAULT_TIMEOUT || trace->fault == FAULT_UNREACHABLE);
    while (unreached && polled->tasks)
        end_task(polled, polled->tasks, trace);
}

static void finish_probe(struct polled_host *polled, struct worker *worker, bool keep_output)
{
    publish(polled, worker->host, &worker->work.attempt.trace);
    worker->host = NULL;
    if (keep_output)
        polled->report.endpoint =
            text_digest(text_or(link_facts(polled->connection.link)->endpoint, ""));
    polled->report.carrier = worker->carrier;
    polled->report.reason = worker->reason;
    polled->report.cached = worker->cached;
    polled->report.delegated = worker->delegated;
    polled->report.parse_seconds = polled->connection.parse_seconds;
    if (polled->connection.program)
        polled->report.program = polled->connection.program;
    if (keep_output) {
        sections_free(&polled->report.output);
        polled->report.output = worker->output;
        worker->output = (struct sections){0};
    }
}

void polled_host_handle_finished(struct polled_host *polled, bool keep_output)
{
    struct worker *worker = polled->worker;
    if (!worker->work.abandoned && worker->script)
        finish_task(polled, worker);
    else if (!worker->work.abandoned)
        finish_probe(polled, worker, keep_output);
    worker_free(worker);
    polled->worker = NULL;
    fail_unreachable_tasks(polled);
}

void polled_host_add_task(struct polled_host *polled, struct task *task)
{
    struct task **end = &polled->tasks;
    while (*end)
        end = &(*end)->next;
    task->next = NULL;
    polled->last_task = clock_now();
    *end = task;
    fail_unreachable_tasks(polled);
}

void polled_host_forget_task(struct polled_host *polled, struct task *task)
{
    if (polled->worker && polled->worker->task == task)
        polled->worker->task = NULL;
    for (struct task **link = &polled->tasks; *link; link = &(*link)->next) {
        if (*link == task) {
            *link = task->next;
            return;
        }
    }
}
