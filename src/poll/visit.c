#include "gpufind/poll/visit.h"

#include "gpufind/base/clock.h"
#include "gpufind/poll/cache.h"

enum { ERRAND_OUTPUT_LIMIT = 16 << 20 };

/* An errand that is given up may have been done all the same, so it gets more time than a probe. */
static const double LEAST_ERRAND_TIMEOUT = 10;

static struct host *recall(const char *path, const struct target *target)
{
    struct host *host = cache_recall(path);
    if (host)
        probe_judge(host, target);
    return host;
}

static struct host *recall_young(const char *path, const struct visit *visit)
{
    struct host *host = recall(path, visit->station->target);
    double age = host ? clock_wall() - host->updated : 0;
    if (age >= 0 && age <= visit->max_age)
        return host;
    host_free(host);
    return NULL;
}

static void probe(struct visit *visit, const char *path)
{
    struct station *station = visit->station;
    enum cache_mark mark = cache_get_mark(path);
    if (visit->max_age > 0 && mark == CACHE_CURRENT)
        visit->host = recall_young(path, visit);
    visit->recalled = visit->host != NULL;
    if (visit->recalled)
        return;
    station->was_stuck = station->was_stuck || mark == CACHE_STUCK;
    visit->host = probe_read(station, &visit->output, &visit->task.attempt);
    visit->carrier = link_facts(station->link)->carrier;
    visit->reason = link_facts(station->link)->reason;
    if (host_was_read(visit->host)) {
        cache_store(path, visit->host);
    } else if (visit->task.attempt.trace.fault != FAULT_CANCELLED) {
        cache_set_mark(path, station->was_stuck ? CACHE_STUCK : CACHE_OUTDATED);
        visit->host->last_seen = recall(path, station->target);
    }
}

static void make_visit(struct task *task)
{
    struct visit *visit = (struct visit *)task;
    struct station *station = visit->station;
    if (link_prepare(station->link, &task->attempt)) {
        char *identity = probe_identity(station);
        char *path = cache_path(identity);
        if (visit->changes_claims)
            cache_set_mark(path, CACHE_OUTDATED);
        if (visit->script)
            link_run(station->link, visit->script, ERRAND_OUTPUT_LIMIT, &visit->output,
                     &task->attempt);
        else
            probe(visit, path);
        free(path);
        free(identity);
    }
    if (!visit->keep)
        link_close(station->link);
}

struct visit *visit_new(struct station *station, struct errand *errand)
{
    struct visit *visit = xcalloc(1, sizeof *visit);
    visit->task.work = make_visit;
    visit->task.timeout = station->target->group->settings.timeout;
    visit->station = station;
    if (errand) {
        visit->errand = errand;
        visit->script = xstrdup(errand->script);
        visit->changes_claims = errand->changes_claims;
        visit->task.timeout = GREATER(visit->task.timeout, LEAST_ERRAND_TIMEOUT);
    }
    return visit;
}

void visit_free(struct visit *visit)
{
    host_free(visit->host);
    sections_free(&visit->output);
    free(visit->script);
    free(visit);
}
