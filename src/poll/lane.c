#include "gpufind/poll/lane.h"

#include <math.h>

#include "gpufind/base/clock.h"
#include "gpufind/source/claims.h"

void lane_init(struct lane *lane, const struct target *target, struct transport *transport,
               double interval)
{
    lane->station =
        (struct station){.target = target, .link = link_new(transport, &target->destination)};
    lane->host = probe_unread(target, NULL);
    lane->schedule =
        schedule_new(interval > 0 ? fmax(interval, target->group->settings.least_interval) : 0);
}

void lane_free(struct lane *lane)
{
    link_free(lane->station.link);
    free(lane->station.gpu_list);
    host_free(lane->host);
    sections_free(&lane->report.output);
}

struct visit *lane_next_visit(struct lane *lane, bool may_probe, double max_age, double now)
{
    if (lane->visit || (!lane->errands && !(may_probe && lane->schedule.due <= now)))
        return NULL;
    lane->visit = visit_new(&lane->station, lane->errands);
    lane->visit->keep = lane->keep;
    if (!lane->errands) {
        lane->visit->max_age = lane->schedule.started == 0 ? max_age : 0;
        schedule_started(&lane->schedule, now);
    }
    return lane->visit;
}

/* A host without figures inherits the newest good reading as the last one seen. */
static void replace_host(struct lane *lane, struct host *host)
{
    struct host **seen = host_was_read(lane->host) ? &lane->host : &lane->host->last_seen;
    if (!host_was_read(host) && *seen &&
        (!host->last_seen || host->last_seen->updated <= (*seen)->updated)) {
        host_free(host->last_seen);
        host->last_seen = *seen;
        *seen = NULL;
    }
    host_free(lane->host);
    lane->host = host;
}

bool lane_retire_old_reading(struct lane *lane, double max_age)
{
    double usual =
        lane->schedule.interval + 2 * lane->station.target->group->settings.timeout + max_age;
    bool old = lane->schedule.interval > 0 && host_was_read(lane->host) &&
               clock_wall() > fmax(lane->host->updated + usual, lane->host->expires);
    if (old)
        replace_host(lane, probe_unread(lane->station.target, NULL));
    return old;
}

static void publish(struct lane *lane, struct host *host, const struct trace *trace)
{
    replace_host(lane, host ? host : probe_unread(lane->station.target, trace));
    lane->report.trace = *trace;
    lane->report.seconds = clock_now() - lane->schedule.started;
    schedule_finished(&lane->schedule, lane->host->status, clock_now());
}

static void end_errand(struct lane *lane, struct errand *errand, const struct trace *trace)
{
    lane_forget_errand(lane, errand);
    errand->done = true;
    errand->ran = trace->fault == FAULT_NONE;
    errand->error = trace->error;
}

static bool is_out_of_reach(const struct lane *lane)
{
    bool refused = (lane->host->status == HOST_AUTH || lane->host->status == HOST_KEY) &&
                   !lane->schedule.awaited;
    return refused || (lane->visit && lane->visit->task.abandoned);
}

static void fail_unreachable_errands(struct lane *lane)
{
    struct trace trace = {.fault = FAULT_OTHER};
    error_set(&trace.error, "%s", lane->host->error ? lane->host->error : "it does not answer");
    while (lane->errands && is_out_of_reach(lane))
        end_errand(lane, lane->errands, &trace);
}

void lane_take_overdue(struct lane *lane)
{
    struct trace trace = {0};
    const struct task *task = &lane->visit->task;
    attempt_describe_timeout(task->attempt.step, task->timeout, &trace);
    trace.seconds[trace.step] = task->timeout;
    if (!lane->visit->script)
        publish(lane, NULL, &trace);
    fail_unreachable_errands(lane);
}

static void take_errand(struct lane *lane, struct visit *visit)
{
    const struct trace *trace = &visit->task.attempt.trace;
    if (trace->fault == FAULT_AUTH || trace->fault == FAULT_HOST_KEY) {
        schedule_started(&lane->schedule, clock_now());
        publish(lane, NULL, trace);
    }
    claims_read(&visit->output, clock_wall(), lane->host);
    probe_judge(lane->host, lane->station.target);
    if (visit->errand) {
        visit->errand->output = visit->output;
        visit->output = (struct sections){0};
        end_errand(lane, visit->errand, trace);
    }
}

static void take_probe(struct lane *lane, struct visit *visit, bool keep_output)
{
    publish(lane, visit->host, &visit->task.attempt.trace);
    visit->host = NULL;
    if (keep_output)
        lane->report.place = text_digest(text_or(link_facts(lane->station.link)->whereabouts, ""));
    lane->report.carrier = visit->carrier;
    lane->report.reason = visit->reason;
    lane->report.recalled = visit->recalled;
    lane->report.parse_seconds = lane->station.parse_seconds;
    if (keep_output) {
        sections_free(&lane->report.output);
        lane->report.output = visit->output;
        visit->output = (struct sections){0};
    }
}

void lane_take_finished(struct lane *lane, bool keep_output)
{
    struct visit *visit = lane->visit;
    if (!visit->task.abandoned && visit->script)
        take_errand(lane, visit);
    else if (!visit->task.abandoned)
        take_probe(lane, visit, keep_output);
    visit_free(visit);
    lane->visit = NULL;
    fail_unreachable_errands(lane);
}

void lane_add_errand(struct lane *lane, struct errand *errand)
{
    struct errand **end = &lane->errands;
    while (*end)
        end = &(*end)->next;
    errand->next = NULL;
    *end = errand;
    fail_unreachable_errands(lane);
}

void lane_forget_errand(struct lane *lane, struct errand *errand)
{
    if (lane->visit && lane->visit->errand == errand)
        lane->visit->errand = NULL;
    for (struct errand **link = &lane->errands; *link; link = &(*link)->next) {
        if (*link == errand) {
            *link = errand->next;
            return;
        }
    }
}
