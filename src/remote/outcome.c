#include "gpufind/remote/outcome.h"

#include "gpufind/base/clock.h"
#include "gpufind/base/file.h"
#include "gpufind/base/state_file.h"
#include "gpufind/remote/cache.h"
#include "gpufind/remote/probe.h"
#include "gpufind/source/sources.h"

enum { OUTCOME_VERSION = 1 };

/* A failure that takes less time holds nobody up, so waiting for it again is the safer choice. */
static const double MIN_SLOW_SECONDS = 1;
static const double DOWN_MEMORY_SECONDS = 15 * MINUTE;

static const struct field outcome_fields[] = {
    {FIELD("fingerprint", FIELD_TEXT, struct outcome, fingerprint)},
    {FIELD("reading", FIELD_TEXT, struct outcome, reading)},
    {FIELD("status", FIELD_CHOICE, struct outcome, status), .choices = host_status_names},
    {FIELD("error", FIELD_TEXT, struct outcome, error)},
    {FIELD("down_since", FIELD_TIME, struct outcome, down_since)},
    {FIELD("failed_at", FIELD_TIME, struct outcome, failed_at)},
    {FIELD("slow", FIELD_FLAG, struct outcome, slow)},
};
static const struct schema outcome_schema = SCHEMA(struct outcome, outcome_fields);

char *outcome_path(const struct transport *transport, const struct target *target)
{
    const struct destination *destination = &target->destination;
    char *sources_key = sources_cache_key(target->group->kind, &target->group->settings);
    char *key =
        xformat("%s\n%s@%s:%ld\n%s", text_or(transport->options.ssh_config, ""),
                text_or(destination->user, ""), destination->host, destination->port, sources_key);
    char *path = cache_path_in("outcomes", key);
    free(key);
    free(sources_key);
    return path;
}

void outcome_load(const char *path, const struct transport *transport, struct outcome *outcome)
{
    *outcome = (struct outcome){0};
    json_t *stored = state_file_read(path, OUTCOME_VERSION);
    if (!stored || !record_read(&outcome_schema, stored, outcome, &(struct error){0}) ||
        !text_equal(outcome->fingerprint, transport_fingerprint(transport).text))
        outcome_free(outcome);
    else
        outcome->began_ms = json_integer_value(json_object_get(stored, "began_ms"));
    json_decref(stored);
}

static void write_outcome(const char *path, const struct outcome *outcome)
{
    json_t *stored = record_write(&outcome_schema, outcome);
    json_object_set_new(stored, "began_ms", json_integer(outcome->began_ms));
    state_file_write(path, OUTCOME_VERSION, stored, &(struct error){0});
}

static long long milliseconds(double wall)
{
    return (long long)(wall * 1000);
}

/* A start in the future was stored before the clock was set back, and must not bar every try. */
static bool is_after(long long stored_ms, double began)
{
    return stored_ms > milliseconds(began) && stored_ms <= milliseconds(clock_wall());
}

static bool is_success(const struct outcome *outcome)
{
    return outcome->reading && outcome->status == HOST_OK;
}

/* A success that repeats the stored one is not written, so only its reading tells of it. */
static bool began_after(const struct outcome *outcome, double began)
{
    return is_after(outcome->began_ms, began) ||
           (is_success(outcome) && is_after(cache_began_ms(outcome->reading), began));
}

bool outcome_is_superseded(const char *path, const struct transport *transport, double began)
{
    struct outcome stored;
    outcome_load(path, transport, &stored);
    bool superseded = began_after(&stored, began);
    outcome_free(&stored);
    return superseded;
}

void outcome_store(const char *path, const struct transport *transport, const char *reading,
                   struct host *host, double began, double seconds)
{
    struct outcome before;
    outcome_load(path, transport, &before);
    bool repeats =
        host_was_read(host) && is_success(&before) && text_equal(reading, before.reading);
    if (repeats || began_after(&before, began)) {
        outcome_free(&before);
        return;
    }
    struct outcome now = {.fingerprint = xstrdup(transport_fingerprint(transport).text),
                          .reading = xstrdup(text_or(reading, before.reading)),
                          .status = HOST_OK,
                          .began_ms = milliseconds(began)};
    if (!host_was_read(host)) {
        now.status = host->status;
        now.error = xstrdup(host->error);
        now.failed_at = clock_wall();
        now.down_since = before.down_since > 0 ? before.down_since : now.failed_at;
        now.slow = seconds >= MIN_SLOW_SECONDS || host->status == HOST_TIMEOUT;
        host->down_since = before.down_since;
        if (now.reading && cache_mark_is_current(cache_get_mark(now.reading)))
            cache_set_mark(now.reading, CACHE_OUTDATED); /* a stuck worker could not say so */
    }
    write_outcome(path, &now);
    outcome_free(&before);
    outcome_free(&now);
}

bool outcome_is_down(const struct outcome *outcome)
{
    double age = clock_wall() - outcome->failed_at;
    return outcome->slow && age >= 0 && age <= DOWN_MEMORY_SECONDS;
}

static bool is_young(const struct host *reading, double max_age)
{
    double now = clock_wall();
    return now >= reading->updated &&
           now <= (max_age > 0 ? reading->updated + max_age : reading->expires);
}

struct host *outcome_host(const struct outcome *outcome, const struct target *target,
                          const struct strings *paths, double max_age)
{
    struct host *reading = outcome->reading ? cache_load(outcome->reading) : NULL;
    if (reading) {
        machine_keep_paths(&reading->machine, paths);
        probe_judge(reading, target);
    }
    if (outcome->status == HOST_OK && reading && is_young(reading, max_age) &&
        machine_was_asked(&reading->machine, paths) &&
        cache_mark_is_current(cache_get_mark(outcome->reading)))
        return reading;
    struct host *host = probe_unread(target, NULL);
    if (outcome->failed_at > 0 && outcome->status > HOST_DEGRADED) {
        host_fail(host, outcome->status, "%s", text_or(outcome->error, "it failed"));
        host->down_since = outcome->down_since;
        host->failed_at = outcome->failed_at;
    }
    host->last_seen = reading;
    return host;
}

void outcome_free(struct outcome *outcome)
{
    record_clear(&outcome_schema, outcome);
    *outcome = (struct outcome){0};
}
