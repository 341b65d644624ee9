#include "gpufind/fleet/listed_job.h"

#include "gpufind/base/buffer.h"
#include "gpufind/base/hint.h"
#include "gpufind/base/text.h"
#include "gpufind/fleet/idle.h"

const char *const listed_state_names[] = {"unknown",   "waiting", "running", "lost",
                                          "succeeded", "failed",  "killed",  NULL};

static const struct field description_fields[] = {
    {FIELD("version", FIELD_NUMBER, struct job_description, version)},
    {FIELD("name", FIELD_TEXT, struct job_description, name)},
    {FIELD("command", FIELD_TEXT, struct job_description, command)},
    {FIELD("directory", FIELD_TEXT, struct job_description, directory)},
    {FIELD("batch", FIELD_TEXT, struct job_description, batch)},
    {FIELD("batch_line", FIELD_TEXT, struct job_description, batch_line)},
    {FIELD("host", FIELD_TEXT, struct job_description, host)},
    {FIELD("lease", FIELD_TEXT, struct job_description, lease)},
    {FIELD("after", FIELD_TEXT, struct job_description, after)},
    {FIELD("options", FIELD_TEXT, struct job_description, options)},
    {FIELD("omitted", FIELD_TEXTS, struct job_description, omitted)},
    {FIELD("commit", FIELD_TEXT, struct job_description, commit)},
    {FIELD("uncommitted", FIELD_FLAG, struct job_description, uncommitted)},
    {FIELD("indices", FIELD_TEXTS, struct job_description, indices)},
    {FIELD("hosts", FIELD_TEXTS, struct job_description, hosts)},
    {FIELD("uuids", FIELD_TEXTS, struct job_description, uuids)},
    {FIELD("waits_on", FIELD_TEXTS, struct job_description, waits_on)},
    {FIELD("client", FIELD_TEXT, struct job_description, client)},
    {FIELD("obstacle", FIELD_TEXT, struct job_description, obstacle)},
};
const struct schema job_description_schema = SCHEMA(struct job_description, description_fields);

char *listed_job_rank_id(const char *id, size_t rank)
{
    return rank == 0 ? xstrdup(id) : xformat("%sn%zu", id, rank);
}

size_t listed_job_part_count(const struct listed_job *job)
{
    return MAX(job->rank_count, 1);
}

const struct listed_job *listed_job_part(const struct listed_job *job, size_t rank)
{
    return job->rank_count > 0 ? &job->ranks[rank] : job;
}

bool listed_job_is_open(const struct listed_job *job)
{
    return job->state < LISTED_LOST;
}

bool listed_job_is_stored(const struct listed_job *job)
{
    return job->pending && job->description.waits_on.count > 0;
}

bool listed_job_has_started(const struct listed_job *job)
{
    /* The wrapper around srun has a start even if Slurm gave it no node. */
    return job->state == LISTED_RUNNING ||
           (!listed_job_is_open(job) && job->started > 0 && (!job->scheduled || job->nodes));
}

struct job_usage listed_job_usage(const struct listed_job *job, const struct snapshot *snapshot)
{
    const struct host *host = snapshot_find(snapshot, job->host);
    const struct strings *uuids = &job->description.uuids;
    struct job_usage usage = {.idle = job->started > 0 &&
                                      snapshot->time - job->started >= IDLE_WARM_UP};
    size_t found = 0;
    bool runs = host && job->state == LISTED_RUNNING;
    for (struct device_cursor at = {0}; runs && machine_next_device(&host->machine, &at);) {
        if (!strings_contain(uuids, at.instance ? at.instance->uuid : at.gpu->uuid))
            continue;
        found++;
        long used_mib = at.instance ? at.instance->memory_used_mib : gpu_used_memory(at.gpu);
        usage.memory_mib = figure_sum(usage.memory_mib, used_mib);
        usage.utilization_percent =
            figure_sum(usage.utilization_percent, at.gpu->utilization_percent);
        usage.idle = usage.idle && idle_gpu_is_unused(host, at.gpu);
    }
    if (found == 0 || found != uuids->count)
        return (struct job_usage){UNKNOWN, UNKNOWN, false};
    if (usage.utilization_percent != UNKNOWN)
        usage.utilization_percent /= (long)found;
    return usage;
}

const char *listed_job_place(const struct listed_job *job)
{
    return job->pending ? NULL : text_or(job->renamed, text_or(job->description.host, job->host));
}

bool listed_job_outlives_failed_rank(const struct listed_job *job)
{
    bool failed = false;
    bool runs = false;
    for (size_t i = 0; i < job->rank_count; i++) {
        const struct listed_job *rank = &job->ranks[i];
        /* A rank that merely has no record just now has no log either. */
        failed =
            failed || (!listed_job_is_open(rank) && rank->state != LISTED_SUCCEEDED && rank->log);
        runs = runs || (rank->state == LISTED_RUNNING && !rank->stopping);
    }
    return failed && runs;
}

void listed_job_set_unknown(struct listed_job *job)
{
    job->state = LISTED_UNKNOWN;
    for (size_t i = 0; i < job->rank_count; i++)
        if (listed_job_is_open(&job->ranks[i]))
            job->ranks[i].state = LISTED_UNKNOWN;
}

void listed_job_take_status(struct listed_job *job, const struct listed_job *status)
{
    job->state = status->state;
    job->stopping = status->stopping;
    job->timed_out = status->timed_out;
    job->never = status->never;
    job->restarted = status->restarted;
    job->status = status->status;
    job->started = status->started;
    job->ended = status->ended;
}

void listed_job_replace(struct listed_job *job, struct listed_job *news)
{
    listed_job_clear(job);
    *job = *news;
    *news = (struct listed_job){0};
}

void listed_job_clear(struct listed_job *job)
{
    record_clear(&job_description_schema, &job->description);
    free(job->id);
    free(job->host);
    free(job->renamed);
    free(job->log);
    free(job->scheduler_id);
    free(job->nodes);
    free(job->line_counts);
    for (size_t i = 0; i < job->rank_count; i++)
        listed_job_clear(&job->ranks[i]);
    free(job->ranks);
    *job = (struct listed_job){0};
}

struct listed_job *listed_jobs_find(const struct listed_jobs *jobs, const char *id)
{
    for (size_t i = 0; i < jobs->count; i++)
        if (text_equal(jobs->items[i].id, id))
            return &jobs->items[i];
    return NULL;
}

double listed_job_time(const struct listed_job *job)
{
    return job->started > 0 ? job->started : job->made;
}

enum matching { BY_OPEN_NAME, BY_NAME, BY_PREFIX };

static bool matches(const struct listed_job *job, const char *word, enum matching matching)
{
    if (matching == BY_PREFIX)
        return *word && text_starts(job->id, word);
    return text_equal(job->description.name, word) &&
           (matching == BY_NAME || listed_job_is_open(job));
}

static void refuse_ambiguous(const struct listed_jobs *jobs, const char *word,
                             enum matching matching, struct error *error)
{
    enum { MAX_NAMED = 6 };
    struct buffer ids = {0};
    size_t count = 0;
    for (size_t i = 0; i < jobs->count; i++)
        if (matches(&jobs->items[i], word, matching) && count++ < MAX_NAMED)
            buffer_item(&ids, " ", "%s", jobs->items[i].id);
    error_set_kind(error, ERROR_REJECTED, "'%.80s' could be %zu jobs; give one of the ids: %s%s",
                   word, count, buffer_text(&ids), count > MAX_NAMED ? " ..." : "");
    buffer_clear(&ids);
}

const struct listed_job *listed_jobs_select(const struct listed_jobs *jobs, const char *word,
                                            struct error *error)
{
    const struct listed_job *latest = listed_jobs_find(jobs, word);
    for (enum matching matching = BY_OPEN_NAME; !latest && matching <= BY_PREFIX; matching++) {
        size_t count = 0;
        for (size_t i = 0; i < jobs->count; i++) {
            const struct listed_job *job = &jobs->items[i];
            if (matches(job, word, matching) &&
                (count++ == 0 || listed_job_time(job) > listed_job_time(latest)))
                latest = job;
        }
        if (count > 1 && matching != BY_NAME) {
            refuse_ambiguous(jobs, word, matching, error);
            return NULL;
        }
    }
    if (!latest)
        error_set(error,
                  "there is no job '%.80s' on the hosts that answered; see gpufind jobs%s --all",
                  word, hint_options(HINT_HOSTS));
    return latest;
}

const struct listed_job **listed_jobs_parts(const struct listed_jobs *jobs, size_t *count)
{
    const struct listed_job **parts = NULL;
    *count = 0;
    for (size_t i = 0; i < jobs->count; i++)
        for (size_t j = 0; j < listed_job_part_count(&jobs->items[i]); j++)
            *APPEND(parts, *count) = listed_job_part(&jobs->items[i], j);
    return parts;
}

static int by_time(const void *left, const void *right)
{
    const struct listed_job *a = left;
    const struct listed_job *b = right;
    if (listed_job_is_open(a) != listed_job_is_open(b))
        return COMPARE(listed_job_is_open(a), listed_job_is_open(b));
    if ((a->state == LISTED_WAITING) != (b->state == LISTED_WAITING))
        return COMPARE(a->state == LISTED_WAITING, b->state == LISTED_WAITING);
    int order = COMPARE(listed_job_time(a), listed_job_time(b));
    return order != 0 ? order : text_natural_order(a->id, b->id);
}

void listed_jobs_sort(struct listed_jobs *jobs)
{
    sort_items(jobs->items, jobs->count, sizeof *jobs->items, by_time);
}

void listed_jobs_free(struct listed_jobs *jobs)
{
    for (size_t i = 0; i < jobs->count; i++)
        listed_job_clear(&jobs->items[i]);
    free(jobs->items);
    *jobs = (struct listed_jobs){0};
}
