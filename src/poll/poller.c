#include "gpufind/poll/poller.h"

#include <math.h>

#include "gpufind/base/clock.h"
#include "gpufind/poll/admission.h"
#include "gpufind/poll/lane.h"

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
    if (options->interval > 0 || options->keep)
        poller->most_kept = poller->count <= connections ? poller->count : connections / 2;
    poller->crew =
        crew_new(poller->most_kept < poller->count ? connections - poller->most_kept : connections);
    poller->transport = transport_new(&options->transport);
    poller->lanes = xcalloc(poller->count, sizeof *poller->lanes);
    poller->snapshot.hosts = xcalloc(poller->count, sizeof(struct host *));
    for (size_t i = 0; i < poller->count; i++) {
        lane_init(&poller->lanes[i], &config->targets[i], poller->transport, options->interval);
        poller->lanes[i].keep = i < poller->most_kept;
    }
    return poller;
}

static struct lane *find_lane(const struct poller *poller, const char *name)
{
    return &poller->lanes[config_find_target(poller->config, name) - poller->config->targets];
}

/* Returns when the next probe is due. High-priority hosts go first. */
static double start_due(struct poller *poller)
{
    double now = clock_now();
    double next = INFINITY;
    for (enum priority priority = PRIORITY_HIGH; priority <= PRIORITY_LOW; priority++) {
        for (size_t i = 0; i < poller->count; i++) {
            struct lane *lane = &poller->lanes[i];
            if (lane->host->priority != priority)
                continue;
            struct visit *visit =
                lane_next_visit(lane, !poller->paused, poller->options.max_age, now);
            if (visit)
                crew_submit(poller->crew, &visit->task);
            else if (!lane->visit && !poller->paused)
                next = fmin(next, lane->schedule.due);
        }
    }
    return next;
}

static bool collect(struct poller *poller)
{
    bool news = false;
    bool overdue = false;
    for (struct task *task; (task = crew_collect(poller->crew, &overdue)); news = true) {
        struct lane *lane = (struct lane *)((struct visit *)task)->station;
        if (overdue)
            lane_take_overdue(lane);
        else
            lane_take_finished(lane, poller->options.keep_output);
    }
    return news;
}

bool poller_step(struct poller *poller, double until, int wake_fd)
{
    crew_wait(poller->crew, fmin(until, start_due(poller)), wake_fd);
    bool news = collect(poller);
    for (size_t i = 0; poller->options.interval > 0 && i < poller->count; i++)
        news = lane_retire_old_reading(&poller->lanes[i], poller->options.max_age) || news;
    poller->ranked = poller->ranked && !news;
    return news;
}

void poller_idle(struct poller *poller, double seconds)
{
    for (double until = clock_now() + seconds; clock_now() < until;)
        poller_step(poller, until, -1);
}

const struct target *poller_target(const struct poller *poller, const char *name)
{
    return config_find_target(poller->config, name);
}

void poller_send(struct poller *poller, const char *name, struct errand *errand)
{
    lane_add_errand(find_lane(poller, name), errand);
}

bool poller_finish(struct poller *poller, struct errand *errand)
{
    while (!errand->done)
        poller_step(poller, INFINITY, -1);
    return errand->ran;
}

void poller_forget(struct poller *poller, const char *name, struct errand *errand)
{
    lane_forget_errand(find_lane(poller, name), errand);
}

void poller_focus(struct poller *poller, const char *name)
{
    poller->paused = true;
    for (size_t i = 0; i < poller->count; i++)
        if (&poller->lanes[i] != find_lane(poller, name) && !poller->lanes[i].visit)
            link_close(poller->lanes[i].station.link);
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
    for (size_t i = 0; i < poller->count; i++) {
        struct lane *lane = &poller->lanes[i];
        /* A controller keeps its pace, however keen the user. */
        if (lane->host->source != SOURCE_SLURM || lane->host->status == HOST_AUTH ||
            lane->host->status == HOST_KEY)
            schedule_hurry(&lane->schedule);
    }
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
    transport_unlock(poller->transport);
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
    for (size_t i = 0; i < poller->count; i++)
        lane_free(&poller->lanes[i]);
    transport_free(poller->transport);
    free(poller->snapshot.hosts);
    free(poller->lanes);
    free(poller);
    return true;
}
