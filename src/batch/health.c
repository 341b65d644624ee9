#include "gpufind/batch/health.h"

#include <math.h>

#include "gpufind/base/lookup.h"
#include "gpufind/base/text.h"

/* Each failed trial costs a job, so the pause grows fast: a day on a broken host costs seven. */
static const double FIRST_PAUSE = 10;
static const double PAUSE_GROWTH = 4;

/* A host on which a job has failed. The counts are since its last success. */
struct host_health {
    char *name;
    struct lookup failed_keys;
    int quick_failures;
    int succeeded_elsewhere;
    double last_failure;
    double pause; /* between a failure and the next trial */
    double next_trial;
    bool on_trial;
};

static struct host_health *find(const struct health *health, const char *name)
{
    for (size_t i = 0; i < health->count; i++)
        if (text_equal(health->hosts[i].name, name))
            return &health->hosts[i];
    return NULL;
}

static bool is_suspect(const struct host_health *host)
{
    return host->quick_failures >= HEALTH_MAX_FAILURES;
}

static bool is_barred(const struct host_health *host)
{
    return host->succeeded_elsewhere >= HEALTH_MAX_FAILURES;
}

static void clear(struct host_health *host)
{
    lookup_free(&host->failed_keys);
    *host = (struct host_health){.name = host->name, .pause = FIRST_PAUSE};
}

void health_note_start(struct health *health, const char *name, double now)
{
    struct host_health *host = find(health, name);
    if (host && is_suspect(host) && now >= host->next_trial) {
        host->on_trial = true;
        host->next_trial = now + HEALTH_QUICK_SECONDS + host->pause;
    }
}

bool health_note_failure(struct health *health, const char *name, const char *key, double seconds,
                         double now)
{
    struct host_health *host = find(health, name);
    if (!host) {
        host = APPEND(health->hosts, health->count);
        host->name = xstrdup(name);
        clear(host);
    }
    bool is_new = lookup_add(&host->failed_keys, key, 0);
    if (seconds >= HEALTH_QUICK_SECONDS)
        return false;
    health->slowest_failure = fmax(health->slowest_failure, seconds);
    /* While no host is known to work, the jobs are as likely to be at fault. */
    if (host->on_trial && health->some_host_works)
        host->pause *= PAUSE_GROWTH;
    host->on_trial = false;
    host->last_failure = now;
    host->next_trial = now + host->pause;
    return is_new && ++host->quick_failures == HEALTH_MAX_FAILURES;
}

void health_note_success(struct health *health, const char *name, const char *key,
                         struct strings *barred)
{
    health->some_host_works = true;
    for (size_t i = 0; i < health->count; i++) {
        struct host_health *host = &health->hosts[i];
        if (text_equal(host->name, name))
            clear(host);
        else if (lookup_find(&host->failed_keys, key, NULL) &&
                 ++host->succeeded_elsewhere == HEALTH_MAX_FAILURES)
            strings_add(barred, host->name);
    }
}

void health_note_running(struct health *health, const char *name, double seconds, double now)
{
    if (seconds > 2 * health->slowest_failure + FIRST_PAUSE)
        health->some_host_works = true;
    if (seconds < HEALTH_QUICK_SECONDS)
        return;
    struct host_health *host = find(health, name);
    /* A job from before the failures says nothing of the host as it is now. */
    if (host && now - seconds > host->last_failure) {
        host->quick_failures = 0;
        host->on_trial = false;
    }
}

void health_list_distrusted(const struct health *health, double now, struct strings *hosts)
{
    for (size_t i = 0; i < health->count; i++) {
        const struct host_health *host = &health->hosts[i];
        if (is_barred(host) || (is_suspect(host) && now < host->next_trial))
            strings_add(hosts, host->name);
    }
}

void health_free(struct health *health)
{
    for (size_t i = 0; i < health->count; i++) {
        lookup_free(&health->hosts[i].failed_keys);
        free(health->hosts[i].name);
    }
    free(health->hosts);
}
