#include "gpufind/remote/poller.h"

#include <math.h>

#include "gpufind/base/clock.h"
#include "gpufind/remote/admission.h"
#include "gpufind/remote/delegate.h"
#include "gpufind/remote/duplicates.h"
#include "gpufind/remote/polled_host.h"
#include "gpufind/remote/schedule.h"
#include "gpufind/remote/worker.h"
#include "gpufind/remote/worker_pool.h"
#include "gpufind/source/sources.h"
#include "gpufind/transport/link.h"

/* For hosts that are watched for the sake of tasks, and whose connections cannot all be kept. */
static const double LOGINS_PER_SECOND = 5;
static const double MAX_UNKEPT_INTERVAL = 30;

struct poller {
    const struct config *config;
    struct poll_options options;
    struct remote remote;
    struct transport *transport;
    struct worker_pool *pool;
    struct polled_host *hosts; /* the config's targets, and then its counted machines */
    size_t count;
    double unkept_interval; /* between the probes of a host whose connection is not kept */
    struct snapshot snapshot;
    struct delegates delegates;
    bool ranked;
    bool paused;
    bool closing;
};

static struct polled_host *find_host(const struct poller *poller, const char *name)
{
    return &poller->hosts[config_find_target(poller->config, name) - poller->config->targets];
}

static const struct snapshot *get_snapshot(void *poller)
{
    return poller_snapshot(poller);
}

static const struct target *get_target(void *poller, const char *name)
{
    return config_find_target(((struct poller *)poller)->config, name);
}

/* A host that gets tasks takes the kept connection of the one that has gone longest without. */
static void keep_instead_of_another(const struct poller *poller, struct polled_host *polled)
{
    struct polled_host *unused = NULL;
    for (struct polled_host *other = poller->hosts; other < poller->hosts + poller->count; other++)
        if (other->keep && !other->worker && !other->tasks &&
            (!unused || other->last_task <= unused->last_task))
            unused = other;
    if (!unused)
        return;
    link_close(unused->connection.link);
    unused->keep = false;
    polled->keep = true;
    polled_host_set_interval(unused, poller->unkept_interval);
    polled_host_set_interval(polled, poller->options.interval);
}

static void send_task(void *context, const char *name, struct task *task)
{
    struct poller *poller = context;
    struct polled_host *polled = find_host(poller, name);
    if (!polled->keep)
        keep_instead_of_another(poller, polled);
    if (polled->worker && !polled->tasks)
        worker_pool_promote(poller->pool, &polled->worker->work);
    polled_host_add_task(polled, task);
}

static void cancel_task(void *poller, const char *name, struct task *task)
{
    polled_host_forget_task(find_host(poller, name), task);
}

static void probe_soon(void *poller, const char *name)
{
    schedule_hurry(&find_host(poller, name)->schedule);
}

static void rest(void *poller, const char *name, bool resting)
{
    polled_host_rest(find_host(poller, name), resting);
}

static void set_paths(void *context, const struct strings *paths)
{
    struct poller *poller = context;
    for (size_t i = 0; i < poller->count; i++)
        polled_host_set_paths(&poller->hosts[i], paths);
}

struct poller *poller_new(const struct config *config, const struct poll_options *options)
{
    struct poller *poller = xcalloc(1, sizeof *poller);
    poller->config = config;
    poller->options = *options;
    poller->remote = (struct remote){.context = poller,
                                     .snapshot = get_snapshot,
                                     .target = get_target,
                                     .send = send_task,
                                     .cancel = cancel_task,
                                     .probe = probe_soon,
                                     .rest = rest,
                                     .set_paths = set_paths,
                                     .now = clock_now,
                                     .wall = clock_wall,
                                     .random = random_fraction};
    poller->snapshot.count = config->target_count;
    poller->snapshot.counted_count = config->counted_count;
    poller->count = config->target_count + config->counted_count;
    struct connection_budget budget = admission_budget(
        admission_max_connections(), options->interval > 0 || options->keep ? poller->count : 0);
    poller->pool = worker_pool_new(budget.in_flight);
    poller->unkept_interval = options->interval;
    if (options->keep && options->interval > 0)
        poller->unkept_interval =
            fmax(options->interval, fmin((double)(poller->count - budget.kept) / LOGINS_PER_SECOND,
                                         MAX_UNKEPT_INTERVAL));
    poller->transport = transport_new(&options->transport);
    poller->hosts = xcalloc(poller->count, sizeof *poller->hosts);
    poller->snapshot.hosts = xcalloc(poller->count, sizeof(struct host *));
    poller->snapshot.counted = poller->snapshot.hosts + config->target_count;
    for (size_t i = 0; i < poller->count; i++) {
        const struct target *target = i < config->target_count
                                          ? &config->targets[i]
                                          : &config->counted[i - config->target_count];
        polled_host_init(&poller->hosts[i], target, poller->transport,
                         i < budget.kept ? options->interval : poller->unkept_interval);
        poller->hosts[i].connection.brief =
            options->brief && sources_slowest(target->group->kind)->can_be_brief;
        poller->hosts[i].keep = i < budget.kept;
    }
    return poller;
}

bool poller_use_daemon(struct poller *poller, struct error *error)
{
    return delegate_persistent(&poller->delegates, poller->hosts, poller->count, error);
}

void poller_presume_down(struct poller *poller)
{
    delegate_down(&poller->delegates, poller->hosts, poller->count);
    poller->ranked = false;
}

void poller_recall(struct poller *poller)
{
    for (size_t i = 0; i < poller->count; i++)
        polled_host_recall(&poller->hosts[i], poller->options.max_age);
    poller->ranked = false;
}

/* Starts the workers that are due, high priority first. Returns the time of the next probe. */
static double start_due(struct poller *poller)
{
    double now = clock_now();
    double next = INFINITY;
    for (enum priority priority = PRIORITY_HIGH; priority <= PRIORITY_LOW; priority++) {
        for (size_t i = 0; i < poller->count; i++) {
            struct polled_host *polled = &poller->hosts[i];
            if (polled->host->priority != priority)
                continue;
            struct worker *worker =
                polled_host_next_worker(polled, !poller->paused, poller->options.max_age, now);
            if (worker)
                worker_pool_submit(poller->pool, &worker->work);
            /* A task must not wait behind the probes of hundreds of other hosts. */
            if (worker && polled->tasks)
                worker_pool_promote(poller->pool, &worker->work);
            if (!polled->worker && !poller->paused)
                next = fmin(next, polled->schedule.due);
        }
    }
    return next;
}

static bool collect(struct poller *poller)
{
    bool news = false;
    bool overdue = false;
    for (struct work *work; (work = worker_pool_collect(poller->pool, &overdue)); news = true) {
        struct polled_host *polled = (struct polled_host *)((struct worker *)work)->connection;
        if (overdue)
            polled_host_handle_overdue(polled);
        else
            polled_host_handle_finished(polled, poller->options.keep_output);
    }
    return news;
}

bool poller_step(struct poller *poller, double until, struct pollfd *fds, size_t fd_count)
{
    worker_pool_wait(poller->pool, fmin(until, start_due(poller)), fds, fd_count);
    bool news = collect(poller);
    for (size_t i = 0; poller->options.interval > 0 && i < poller->count; i++)
        news = polled_host_retire_old_reading(&poller->hosts[i], poller->options.max_age) || news;
    poller->ranked = poller->ranked && !news;
    return news;
}

const struct remote *poller_remote(const struct poller *poller)
{
    return &poller->remote;
}

/* A host with a worker is left alone, since the worker owns its connection. */
static void disconnect_idle_hosts(struct poller *poller, const struct polled_host *except)
{
    for (size_t i = 0; i < poller->count; i++)
        if (&poller->hosts[i] != except && !poller->hosts[i].worker)
            link_close(poller->hosts[i].connection.link);
}

void poller_focus(struct poller *poller, const char *name)
{
    poller->paused = true;
    disconnect_idle_hosts(poller, find_host(poller, name));
}

void poller_release_session(struct poller *poller, const char *name)
{
    struct polled_host *polled = find_host(poller, name);
    if (!polled->worker)
        link_release_session(polled->connection.link);
}

struct link *poller_idle_link(struct poller *poller, const char *name)
{
    const struct polled_host *polled = find_host(poller, name);
    bool is_idle = poller->paused && !polled->worker && !polled->tasks;
    return is_idle && link_is_open(polled->connection.link) ? polled->connection.link : NULL;
}

static bool is_outstanding(const struct polled_host *polled)
{
    return polled->schedule.awaited && !(polled->worker && polled->worker->work.abandoned);
}

size_t poller_outstanding(const struct poller *poller)
{
    size_t outstanding = 0;
    for (size_t i = 0; i < poller->count; i++)
        outstanding += is_outstanding(&poller->hosts[i]);
    return outstanding;
}

bool poller_is_outstanding(const struct poller *poller, const char *name)
{
    return is_outstanding(find_host(poller, name));
}

size_t poller_presumed_down(const struct poller *poller)
{
    size_t count = 0;
    for (size_t i = 0; i < poller->count; i++) {
        const struct polled_host *polled = &poller->hosts[i];
        count += is_outstanding(polled) && polled->presumed_down && polled->delegation.sent;
    }
    return count;
}

bool poller_awaits(const struct poller *poller, enum priority priority)
{
    for (size_t i = 0; i < poller->count; i++)
        if (poller->hosts[i].host->status == HOST_PENDING &&
            poller->hosts[i].host->priority == priority && !host_is_cluster(poller->hosts[i].host))
            return true;
    return false;
}

bool poller_will_ask_again(const struct poller *poller)
{
    for (size_t i = 0; i < poller->count; i++)
        if (poller->hosts[i].worker || !isinf(poller->hosts[i].schedule.due))
            return true;
    return false;
}

const struct snapshot *poller_snapshot(struct poller *poller)
{
    if (!poller->ranked) {
        duplicates_update(poller->hosts, poller->snapshot.count);
        for (size_t i = 0; i < poller->count; i++) {
            const struct polled_host *polled = &poller->hosts[i];
            poller->snapshot.hosts[i] =
                polled->without_duplicates ? polled->without_duplicates : polled->host;
        }
        snapshot_rank(&poller->snapshot);
    }
    poller->ranked = true;
    poller->snapshot.time = clock_wall();
    return &poller->snapshot;
}

const struct probe_report *poller_report(const struct poller *poller, const char *name)
{
    return &find_host(poller, name)->report;
}

void poller_refresh(struct poller *poller)
{
    transport_reload(poller->transport);
    for (size_t i = 0; i < poller->count; i++) {
        struct polled_host *polled = &poller->hosts[i];
        /* A cluster's controller is asked no more often than its interval, whatever the user does.
         */
        if (!host_is_cluster(polled->host) || polled->host->status == HOST_AUTH ||
            polled->host->status == HOST_KEY)
            schedule_hurry(&polled->schedule);
    }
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
        if (poller->hosts[i].report.trace.fault == FAULT_LOCKED_KEY)
            schedule_hurry(&poller->hosts[i].schedule);
}

bool poller_free(struct poller *poller)
{
    /* Only the first call waits for the workers, so that a second try costs no time. */
    double timeout = poller->closing ? 0 : 0.1;
    poller->closing = true;
    worker_pool_cancel(poller->pool);
    collect(poller);
    double deadline = clock_now() + timeout;
    while (!worker_pool_is_idle(poller->pool) && clock_now() < deadline) {
        worker_pool_wait(poller->pool, deadline, NULL, 0);
        if (collect(poller))
            deadline = clock_now() + timeout;
    }
    if (!worker_pool_free(poller->pool)) {
        disconnect_idle_hosts(poller, NULL);
        transport_disconnect(poller->transport);
        return false;
    }
    for (size_t i = 0; i < poller->count; i++)
        polled_host_free(&poller->hosts[i]);
    transport_free(poller->transport);
    free(poller->delegates.socket);
    free(poller->snapshot.hosts);
    free(poller->hosts);
    free(poller);
    return true;
}
