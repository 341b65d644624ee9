#include "gpufind/batch/batch.h"

#include <math.h>

const char *const job_state_names[JOB_STATE_COUNT] = {"waiting", "running", "unknown",  "succeeded",
                                                      "skipped", "failed",  "cancelled"};

static void note(struct batch *batch, const struct job_attempt *attempt)
{
    struct error error;
    if (!journal_note(batch->journal, attempt, &error) && !batch->broken) {
        batch->broken = true;
        batch->error = error;
    }
}

static void set_attempt_state(struct batch *batch, const struct batch_job *job,
                              enum job_attempt_state state, long exit_status)
{
    struct job_attempt changed = *batch_attempt(batch, job);
    changed.state = state;
    changed.exit_status = exit_status;
    note(batch, &changed);
}

void batch_set_state(struct batch *batch, struct batch_job *job, enum job_state state)
{
    bool was_open = batch_job_is_open(job);
    batch->counts[job->state] -= job->line != NULL;
    batch->counts[state] += job->line != NULL;
    job->state = state;
    if (!was_open && batch_job_is_open(job))
        batch->open[batch->open_count++] = job;
    if (!was_open || batch_job_is_open(job))
        return;
    size_t kept = 0;
    for (size_t i = 0; i < batch->open_count; i++)
        if (batch->open[i] != job)
            batch->open[kept++] = batch->open[i];
    batch->open_count = kept;
}

static void add_job(struct batch *batch, const struct job_line *line, const char *key)
{
    strings_add(&batch->keys, key);
    struct batch_job *job = &batch->jobs[batch->count++];
    *job = (struct batch_job){.line = line, .key = batch->keys.items[batch->keys.count - 1]};
    batch->counts[JOB_WAITING] += line != NULL;
    const struct job_attempt *attempt = batch_attempt(batch, job);
    if (attempt && attempt->state == ATTEMPT_OPEN) {
        batch_set_state(batch, job, JOB_ACTIVE);
        job->inherited = true;
    } else if (attempt && attempt->state == ATTEMPT_SUCCEEDED && batch->settings->fresh) {
        /* Void the earlier success, so that resuming this run does not skip the job. */
        set_attempt_state(batch, job, ATTEMPT_VOID, UNKNOWN);
    } else if (attempt && attempt->state == ATTEMPT_SUCCEEDED) {
        batch_set_state(batch, job, JOB_SKIPPED);
    }
}

void batch_init(struct batch *batch, const struct batch_settings *settings,
                const struct jobfile *file, struct journal *journal, const struct remote *remote)
{
    *batch = (struct batch){
        .settings = settings,
        .remote = remote,
        .journal = journal,
        .jobs = xcalloc(file->count + journal->count, sizeof(struct batch_job)),
        .open = xcalloc(file->count + journal->count, sizeof(struct batch_job *)),
        .began = remote->wall(),
    };
    struct lookup in_file = {0};
    for (size_t i = 0; i < file->count; i++) {
        lookup_add(&in_file, file->lines[i].key, i);
        add_job(batch, &file->lines[i], file->lines[i].key);
    }
    for (size_t i = 0; i < journal->count; i++)
        if (journal->attempts[i].state == ATTEMPT_OPEN &&
            !lookup_find(&in_file, journal->attempts[i].key, NULL))
            add_job(batch, NULL, journal->attempts[i].key);
    lookup_free(&in_file);
}

void batch_free(struct batch *batch)
{
    for (size_t i = 0; i < batch->count; i++)
        free(batch->jobs[i].reason);
    for (size_t i = 0; i < batch->period_count; i++)
        strings_free(&batch->periods[i].devices);
    free(batch->jobs);
    free(batch->periods);
    strings_free(&batch->keys);
    free(batch->open);
}

bool batch_job_is_open(const struct batch_job *job)
{
    return job->state == JOB_ACTIVE || job->state == JOB_UNKNOWN;
}

const struct job_attempt *batch_attempt(const struct batch *batch, const struct batch_job *job)
{
    return journal_find(batch->journal, job->key);
}

void batch_tell(const struct batch *batch, const struct batch_job *job, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *event = xvformat(format, arguments);
    va_end(arguments);
    char *sentence = job->line ? xformat("line %ld %s", job->line->number, event)
                               : xformat("a job no longer in the file %s", event);
    batch->settings->tell(sentence);
    free(sentence);
    free(event);
}

void batch_open_attempt(struct batch *batch, struct batch_job *job,
                        const struct job_attempt *attempt)
{
    note(batch, attempt);
    job->attempts += job->state == JOB_WAITING;
    batch_set_state(batch, job, JOB_ACTIVE);
}

bool batch_sync(struct batch *batch)
{
    batch->broken = batch->broken || !journal_sync(batch->journal, &batch->error);
    return !batch->broken;
}

static void wait_again(struct batch *batch, struct batch_job *job)
{
    batch_set_state(batch, job, batch->cancelling || !job->line ? JOB_CANCELLED : JOB_WAITING);
    job->inherited = false;
    job->started = 0;
}

void batch_void_attempt(struct batch *batch, struct batch_job *job)
{
    set_attempt_state(batch, job, ATTEMPT_VOID, UNKNOWN);
    job->attempts -= !job->inherited;
    wait_again(batch, job);
}

static void add_period(struct batch *batch, const struct batch_job *job, double ended)
{
    double start = fmax(job->started, batch->began);
    if (job->started == 0 || job->inherited || batch->cancelling)
        return;
    struct gpu_period *period = APPEND(batch->periods, batch->period_count);
    *period = (struct gpu_period){
        .start = start, .end = fmax(ended, start), .first_attempt = job->attempts <= 1};
    strings_extend(&period->devices, &batch_attempt(batch, job)->devices);
}

void batch_close_attempt(struct batch *batch, struct batch_job *job, long exit_status, double ended,
                         const char *reason)
{
    add_period(batch, job, ended);
    /* A job that is told to stop may exit with 0 though its work is undone. */
    if (batch->cancelling && !job->inherited) {
        set_attempt_state(batch, job, ATTEMPT_CANCELLED, exit_status);
        batch_set_state(batch, job, JOB_CANCELLED);
    } else if (exit_status == 0 && job->inherited && batch->settings->fresh) {
        batch_void_attempt(batch, job);
    } else if (exit_status == 0) {
        set_attempt_state(batch, job, ATTEMPT_SUCCEEDED, 0);
        batch_set_state(batch, job, job->inherited ? JOB_SKIPPED : JOB_SUCCEEDED);
        batch_tell(batch, job,
                   job->inherited ? "is SKIPPED: it succeeded while no client was watching"
                                  : "succeeded");
    } else {
        set_attempt_state(batch, job, ATTEMPT_FAILED, exit_status);
        alloc_replace(&job->reason,
                      reason ? xstrdup(reason) : xformat("exit status %ld", exit_status));
        bool again = job->line && (job->inherited || job->attempts <= batch->settings->retries);
        const struct job_attempt *attempt = batch_attempt(batch, job);
        batch_tell(batch, job, "failed (%s)%s; log %s:%s", job->reason,
                   again ? " and will run again" : "", attempt->host, text_or(attempt->log, ""));
        batch_set_state(batch, job, JOB_FAILED);
        if (again)
            wait_again(batch, job);
    }
}

void batch_refuse(struct batch *batch, struct batch_job *job, const char *reason)
{
    batch_set_state(batch, job, JOB_FAILED);
    alloc_replace(&job->reason, xstrdup(reason));
    batch_tell(batch, job, "failed: %s", reason);
}

void batch_count_running_time(struct batch *batch)
{
    for (size_t i = 0; i < batch->count; i++)
        if (batch->jobs[i].state == JOB_ACTIVE)
            add_period(batch, &batch->jobs[i], batch->remote->wall());
}
