#include "gpufind/poll/worker.h"

#include "gpufind/base/clock.h"
#include "gpufind/poll/cache.h"

enum { TASK_OUTPUT_LIMIT = 16 << 20 };

/* A task that times out may still have had its effect, so tasks get more time than probes. */
static const double MIN_TASK_TIMEOUT = 10;

static struct host *load_cached(const char *path, const struct target *target)
{
    struct host *host = cache_load(path);
    if (host)
        probe_judge(host, target);
    return host;
}

static struct host *load_if_young(const char *path, const struct worker *worker)
{
    struct host *host = load_cached(path, worker->connection->target);
    double age = host ? clock_wall() - host->updated : 0;
    if (age >= 0 && age <= worker->max_age)
        return host;
    host_free(host);
    return NULL;
}

static void probe(struct worker *worker, const char *path)
{
    struct connection *connection = worker->connection;
    enum cache_mark mark = cache_get_mark(path);
    if (worker->max_age > 0 && mark == CACHE_CURRENT)
        worker->host = load_if_young(path, worker);
    worker->cached = worker->host != NULL;
    if (worker->cached)
        return;
    connection->was_stuck = connection->was_stuck || mark == CACHE_STUCK;
    worker->host = probe_read(connection, &worker->output, &worker->work.attempt);
    worker->carrier = link_facts(connection->link)->carrier;
    worker->reason = link_facts(connection->link)->reason;
    if (host_was_read(worker->host)) {
        cache_store(path, worker->host);
    } else if (worker->work.attempt.trace.fault != FAULT_CANCELLED) {
        cache_set_mark(path, connection->was_stuck ? CACHE_STUCK : CACHE_OUTDATED);
        worker->host->last_seen = load_cached(path, connection->target);
    }
}

/* A full reading can stand in for a brief one, but not the reverse, so they are cached apart. */
static void probe_briefly(struct worker *worker, const char *full_path)
{
    if (worker->max_age > 0 && cache_get_mark(full_path) == CACHE_CURRENT)
        worker->host = load_if_young(full_path, worker);
    worker->cached = worker->host != NULL;
    char *path = xformat("%s.brief", full_path);
    if (!worker->cached)
        probe(worker, path);
    free(path);
}

static void run(struct work *work)
{
    struct worker *worker = (struct worker *)work;
    struct connection *connection = worker->connection;
    if (link_prepare(connection->link, &work->attempt)) {
        char *identity = probe_identity(connection);
        char *path = cache_path(identity);
        if (worker->changes_claims)
            cache_set_mark(path, CACHE_OUTDATED);
        if (worker->script)
            link_run(connection->link, worker->script, TASK_OUTPUT_LIMIT, &worker->output,
                     &work->attempt);
        else if (connection->brief)
            probe_briefly(worker, path);
        else
            probe(worker, path);
        free(path);
        free(identity);
    }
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
        worker->script = task_script(task);
        worker->changes_claims = task->changes_claims;
        worker->work.timeout = MAX(worker->work.timeout, MIN_TASK_TIMEOUT);
    }
    return worker;
}

void worker_free(struct worker *worker)
{
    host_free(worker->host);
    sections_free(&worker->output);
    free(worker->script);
    free(worker);
}
