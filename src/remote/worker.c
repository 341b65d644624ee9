#include "gpufind/remote/worker.h"

#include "gpufind/base/clock.h"
#include "gpufind/fleet/idle_time.h"
#include "gpufind/remote/cache.h"
#include "gpufind/remote/daemon/loan.h"
#include "gpufind/remote/outcome.h"

enum { TASK_OUTPUT_LIMIT = 16 << 20 };

/* A task that times out may still have had its effect, so tasks get more time than probes. */
static const double MIN_TASK_TIMEOUT = 10;

static struct host *load_cached(const char *path, const struct connection *connection)
{
    struct host *host = cache_load(path);
    if (host) {
        /* The paths of another command are not this one's to show, least of all a server's. */
        machine_keep_paths(&host->machine, &connection->paths);
        probe_judge(host, connection->target);
    }
    return host;
}

static struct host *load_if_young(const char *path, const struct worker *worker)
{
    struct host *host = load_cached(path, worker->connection);
    double age = host ? clock_wall() - host->updated : 0;
    if (host && age >= 0 && age <= worker->max_age &&
        machine_was_asked(&host->machine, &worker->connection->paths))
        return host;
    host_free(host);
    return NULL;
}

static void carry_idle_times(struct host *host, const char *path)
{
    struct host *previous = host->machine.gpu_count > 0 ? cache_load(path) : NULL;
    if (previous) {
        previous->judged = previous->updated;
        idle_time_carry(host, previous);
    }
    host_free(previous);
}

/* Returns false if this process has to make the probe after all. */
static bool probe_through_daemon(struct worker *worker)
{
    struct connection *connection = worker->connection;
    struct probe_result result;
    if (!worker->delegation || !delegation_is_set(worker->delegation) ||
        link_is_open(connection->link) ||
        !delegation_probe(worker->delegation, connection, &result, &worker->work.attempt))
        return false;
    if (result.fault == FAULT_LOCKED_KEY && connection->transport->options.may_prompt) {
        host_free(result.host); /* only this process can ask for the passphrase */
        worker->delegation->path = NULL;
        attempt_start_clock(&worker->work.attempt);
        return false;
    }
    for (struct host *host = result.host; host; host = host->last_seen)
        probe_judge(host, connection->target);
    worker->host = result.host;
    worker->carrier = result.carrier;
    worker->delegated = true;
    return true;
}

/* A try that hung may end after a later one, which then has the last word. */
static void remember(struct worker *worker, const char *path, double seconds)
{
    const struct connection *connection = worker->connection;
    if (outcome_is_superseded(connection->outcome_path, connection->transport, worker->began))
        return;
    if (host_was_read(worker->host)) {
        cache_store(path, worker->host, worker->began);
        if (connection->was_stuck && cache_get_mark(path) == CACHE_CURRENT)
            cache_set_mark(path, CACHE_PARTLY_STUCK);
    } else {
        cache_set_mark(path, connection->was_stuck ? CACHE_STUCK : CACHE_OUTDATED);
    }
    outcome_store(connection->outcome_path, connection->transport, path, worker->host,
                  worker->began, seconds);
}

static void probe(struct worker *worker, const char *path)
{
    struct connection *connection = worker->connection;
    enum cache_mark mark = cache_get_mark(path);
    if (worker->max_age > 0 && cache_mark_is_current(mark))
        worker->host = load_if_young(path, worker);
    worker->cached = worker->host != NULL;
    if (worker->cached || probe_through_daemon(worker))
        return;
    double began = clock_now();
    worker->work.attempt.repeatable = true;
    connection->was_stuck =
        connection->was_stuck || mark == CACHE_STUCK || mark == CACHE_PARTLY_STUCK;
    worker->host = probe_read(connection, &worker->output, &worker->work.attempt);
    worker->carrier = link_facts(connection->link)->carrier;
    worker->reason = link_facts(connection->link)->reason;
    bool read = host_was_read(worker->host);
    if (!read &&
        (worker->work.attempt.trace.fault == FAULT_CANCELLED || link_was_dead(connection->link)))
        return; /* this says nothing about the host */
    if (read)
        carry_idle_times(worker->host, path);
    else
        worker->host->last_seen = load_cached(path, connection);
    remember(worker, path, clock_now() - began);
}

/* A full reading can stand in for a brief one, but not the reverse, so they are cached apart. */
static void probe_briefly(struct worker *worker, const char *full_path)
{
    if (worker->max_age > 0 && cache_mark_is_current(cache_get_mark(full_path)))
        worker->host = load_if_young(full_path, worker);
    worker->cached = worker->host != NULL;
    char *path = xformat("%s.brief", full_path);
    if (!worker->cached)
        probe(worker, path);
    free(path);
}

static void run_task(struct worker *worker)
{
    struct connection *connection = worker->connection;
    if (worker->delegation->path && link_may_adopt(connection->link))
        loan_borrow(worker->delegation, connection, &worker->work.attempt);
    link_call(connection->link, worker->functions, worker->script, TASK_OUTPUT_LIMIT,
              &worker->output, &worker->work.attempt);
}

static void run(struct work *work)
{
    struct worker *worker = (struct worker *)work;
    struct connection *connection = worker->connection;
    worker->began = clock_wall();
    if (link_prepare(connection->link, &work->attempt)) {
        char *identity = probe_identity(connection);
        char *path = cache_path(identity);
        if (worker->changes_claims)
            cache_set_mark(path, CACHE_OUTDATED);
        if (worker->script)
            run_task(worker);
        else if (connection->brief)
            probe_briefly(worker, path);
        else
            probe(worker, path);
        free(path);
        free(identity);
    }
    if (worker->shares_master)
        link_release_session(connection->link);
    if (!worker->keep)
        link_close(connection->link);
}

struct worker *worker_new(struct connection *connection, struct task *task)
{
    struct worker *worker = xcalloc(1, sizeof *worker);
    worker->work.run = run;
    worker->work.timeout = connection->target->group->settings.timeout;
    worker->connection = connection;
    if (task) {
        worker->task = task;
        worker->functions = xstrdup(buffer_text(&task->functions));
        worker->script = strings_join_quoted(&task->call);
        worker->changes_claims = task->changes_claims;
        worker->work.timeout = MAX(worker->work.timeout, MIN_TASK_TIMEOUT);
    }
    return worker;
}

struct host *worker_give_up(const struct worker *worker, struct trace *trace)
{
    const struct work *work = &worker->work;
    const struct connection *connection = worker->connection;
    *trace = (struct trace){0};
    attempt_describe_timeout(work->attempt.step, work->timeout, trace);
    trace->seconds[trace->step] = work->timeout;
    if (worker->script)
        return NULL;
    struct host *host = probe_unread(connection->target, trace);
    outcome_store(connection->outcome_path, connection->transport, NULL, host, worker->began,
                  work->timeout);
    return host;
}

void connection_init(struct connection *connection, const struct target *target,
                     struct transport *transport)
{
    *connection = (struct connection){.target = target,
                                      .transport = transport,
                                      .outcome_path = outcome_path(transport, target),
                                      .link = link_new(transport, &target->destination)};
}

void connection_set_paths(struct connection *connection, const struct strings *paths)
{
    strings_free(&connection->paths);
    strings_extend(&connection->paths, paths);
}

void connection_free(struct connection *connection)
{
    strings_free(&connection->paths);
    link_free(connection->link);
    sections_free(&connection->memos);
    free(connection->outcome_path);
}

void worker_free(struct worker *worker)
{
    host_free(worker->host);
    sections_free(&worker->output);
    free(worker->functions);
    free(worker->script);
    free(worker);
}
