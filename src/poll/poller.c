#include "gpufind/poll/poller.h"

#include <math.h>

#include "gpufind/base/clock.h"
#include "gpufind/poll/admission.h"
#include "gpufind/poll/schedule.h"
#include "gpufind/poll/visit.h"

/* One host's place in the poller. */
struct lane {
    struct station station; /* first, so that a visit's station is its lane */
    struct visit *visit;    /* the one in flight, or NULL */
    struct host *host;
    struct schedule schedule;
    struct probe_report report;
};

struct poller {
    const struct config *config;
    struct poll_options options;
    struct transport *transport;
    struct crew *crew;
    struct lane *lanes;
    size_t count;
    size_t most_kept;
    struct snapshot snapshot;
    bool ranked;
    bool paused;
};

struct poller *poller_new(const struct config *config, const struct poll_options *options)
{
    struct poller *poller = xcalloc(1, sizeof *poller);
    poller->config = config;
    poller->options = *options;
    poller->count = poller->snapshot.count = config->target_count;
    size_t connections = admission_most_connections();
    if (options->interval > 0)
        poller->most_kept = poller->count <= connections ? poller->count : connections / 2;
    poller->crew =
        crew_new(poller->most_kept < poller->count ? connections - poller->most_kept : connections);
    poller->transport = transport_new(&options->transport);
    poller->lanes = xcalloc(poller->count, sizeof *poller->lanes);
    poller->snapshot.hosts = xcalloc(poller->count, sizeof(struct host *));
    for (size_t i = 0; i < poller->count; i++) {
        const struct target *target = &config->targets[i];
        struct lane *lane = &poller->lanes[i];
        lane->station = (struct station){.target = target,
                                         .link = link_new(poller->transport, &target->destination)};
        lane->host = probe_unread(target, NULL);
        lane->schedule = schedule_new(
            options->interval > 0 ? fmax(options->interval, target->group->settings.least_interval)
                                  : 0);
    }
    return poller;
}

static struct lane *find_lane(const struct poller *poller, const char *name)
{
    return &poller->lanes[config_find_target(poller->config, name) - poller->config->targets];
}

static void start_probe(struct poller *poller, struct lane *lane)
{
    lane->visit = visit_new(&lane->station);
    lane->visit->keep = (size_t)(lane - poller->lanes) < poller->most_kept;
    lane->visit->max_age = lane->schedule.started == 0 ? poller->options.max_age : 0;
    schedule_started(&lane->schedule, clock_now());
    crew_submit(poller->crew, &lane->visit->task);
}

/* Returns when the next probe is due. High-priority hosts go first. */
static double start_due(struct poller *poller)
{
    double now = clock_now();
    double next = INFINITY;
    for (enum priority priority = PRIORITY_HIGH; priority <= PRIORITY_LOW; priority++) {
        for (size_t i = 0; i < poller->count; i++) {
            struct lane *lane = &poller->lanes[i];
            if (poller->paused || lane->visit || lane->host->priority != priority)
                continue;
            if (lane->schedule.due <= now)
                start_probe(poller, lane);
            else
                next = fmin(next, lane->schedule.due);
        }
    }
    return next;
}

/* A host without figures inherits the newest good reading as the last one seen. */
static void replace_host(struct poller *poller, struct lane *lane, struct host *host)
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
    poller->ranked = false;
}

/* After a pause or a laptop's sleep, old figures must not pass for current ones. */
static bool retire_old_readings(struct poller *poller)
{
    bool any = false;
    double now = clock_wall();
    for (size_t i = 0; poller->options.interval > 0 && i < poller->count; i++) {
        struct lane *lane = &poller->lanes[i];
        double usual = lane->schedule.interval + 2 * lane->station.target->group->settings.timeout +
                       poller->options.max_age;
        if (host_was_read(lane->host) &&
            now - lane->host->updated > fmax(usual, (double)lane->host->rules.expire_seconds)) {
            replace_host(poller, lane, probe_unread(lane->station.target, NULL));
            any = true;
        }
    }
    return any;
}

static void publish(struct poller *poller, struct lane *lane, struct host *host,
                    const struct trace *trace)
{
    replace_host(poller, lane, host ? host : probe_unread(lane->station.target, trace));
    lane->report.trace = *trace;

    lane->report.seconds = clock_now() - lane->schedule.started;
    schedule_finished(&lane->schedule, lane->host->status, clock_now());
}

static void take_overdue(struct poller *poller, struct lane *lane)
{
    struct trace trace = {0};
    const struct task *task = &lane->visit->task;
    attempt_describe_timeout(task->attempt.step, task->timeout, &trace);
    trace.seconds[trace.step] = task->timeout;
    publish(poller, lane, NULL, &trace);
}

static void take_finished(struct poller *poller, struct lane *lane)
{
    struct visit *visit = lane->visit;
    if (!visit->task.abandoned) {
        publish(poller, lane, visit->host, &visit->task.attempt.trace);
        visit->host = NULL;
        lane->report.carrier = visit->carrier;
        lane->report.reason = visit->reason;
        lane->report.recalled = visit->recalled;
        lane->report.parse_seconds = lane->station.parse_seconds;
    }
    if (poller->options.keep_output) {
        sections_free(&lane->report.output);
        lane->report.output = visit->output;
        visit->output = (struct sections){0};
    }
    visit_free(visit);
    lane->visit = NULL;
}

static bool collect(struct poller *poller)
{
    bool news = false;
    bool overdue = false;
    for (struct task *task; (task = crew_collect(poller->crew, &overdue)); news = true) {
        struct lane *lane = (struct lane *)((struct visit *)task)->station;
        if (overdue)
            take_overdue(poller, lane);
        else
            take_finished(poller, lane);
    }
    return news;
}

bool poller_step(struct poller *poller, double until, int wake_fd)
{
    crew_wait(poller->crew, fmin(until, start_due(poller)), wake_fd);
    bool news = collect(poller);
    return retire_old_readings(poller) || news;
}

size_t poller_outstanding(const struct poller *poller)
{
    size_t outstanding = 0;
    for (size_t i = 0; i < poller->count; i++) {
        const struct lane *lane = &poller->lanes[i];
        outstanding += lane->schedule.awaited && !(lane->visit && lane->visit->task.abandoned);
    }
    return outstanding;
}

bool poller_awaits(const struct poller *poller, enum priority priority)
{
    for (size_t i = 0; i < poller->count; i++)
        if (poller->lanes[i].host->status == HOST_PENDING &&
            poller->lanes[i].host->priority == priority &&
            poller->lanes[i].host->source != SOURCE_SLURM)
            return true;
    return false;
}

bool poller_has_future(const struct poller *poller)
{
    for (size_t i = 0; i < poller->count; i++)
        if (poller->lanes[i].visit || !isinf(poller->lanes[i].schedule.due))
            return true;
    return false;
}

const struct snapshot *poller_snapshot(struct poller *poller)
{
    for (size_t i = 0; !poller->ranked && i < poller->count; i++)
        poller->snapshot.hosts[i] = poller->lanes[i].host;
    if (!poller->ranked)
        snapshot_rank(&poller->snapshot);
    poller->ranked = true;
    poller->snapshot.time = clock_wall();
    return &poller->snapshot;
}

const struct probe_report *poller_report(const struct poller *poller, const char *name)
{
    return &find_lane(poller, name)->report;
}

void poller_refresh(struct poller *poller)
{
    transport_forgive(poller->transport);
    for (size_t i = 0; i < poller->count; i++)
        if (!poller->lanes[i]
                 .host->cluster) /* a controller keeps its pace, however keen the user */
            schedule_hurry(&poller->lanes[i].schedule);
}

void poller_ask(struct poller *poller, const char *name)
{
    schedule_hurry(&find_lane(poller, name)->schedule);
}

void poller_pause(struct poller *poller, bool paused)
{
    poller->paused = paused;
}

struct transport *poller_transport(struct poller *poller)
{
    return poller->transport;
}

bool poller_wants_passphrase(struct poller *poller)
{
    return transport_wants_passphrase(poller->transport);
}

void poller_unlock(struct poller *poller)
{
    if (!transport_unlock(poller->transport))
        return;
    for (size_t i = 0; i < poller->count; i++)
        if (poller->lanes[i].report.trace.fault == FAULT_LOCKED_KEY)
            schedule_hurry(&poller->lanes[i].schedule);
}

bool poller_free(struct poller *poller)
{
    const double patience = 0.1;
    crew_cancel(poller->crew);
    double give_up = clock_now() + patience;
    while (!crew_is_idle(poller->crew) && clock_now() < give_up) {
        crew_wait(poller->crew, give_up, -1);
        if (collect(poller))
            give_up = clock_now() + patience;
    }
    if (!crew_free(poller->crew))
        return false;
    for (size_t i = 0; i < poller->count; i++) {
        struct lane *lane = &poller->lanes[i];
        link_free(lane->station.link);
        free(lane->station.gpu_list);
        host_free(lane->host);
        sections_free(&lane->report.output);
    }
    transport_free(poller->transport);
    free(poller->snapshot.hosts);
    free(poller->lanes);
    free(poller);
    return true;
}
