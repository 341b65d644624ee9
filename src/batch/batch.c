#include "gpufind/batch/batch.h"

#include <math.h>

#include "gpufind/base/clock.h"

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

static void set_attempt_state(struct batch *batch, const struct job *job,
                              enum job_attempt_state state, long exit_status)
{
    struct job_attempt changed = *batch_attempt(batch, job);
    changed.state = state;
    changed.exit_status = exit_status;
    note(batch, &changed);
}

static void add_job(struct batch *batch, const struct job_line *line, const char *key)
{
    strings_add(&batch->keys, key);
    struct job *job = APPEND(batch->jobs, batch->count);
    *job = (struct job){.line = line, .key = batch->keys.items[batch->keys.count - 1]};
    const struct job_attempt *attempt = batch_attempt(batch, job);
    if (attempt && attempt->state == ATTEMPT_OPEN) {
        job->state = JOB_ACTIVE;
        job->inherited = true;
    } else if (attempt && attempt->state == ATTEMPT_SUCCEEDED && batch->options->fresh) {
        set_attempt_state(batch, job, ATTEMPT_VOID,
                          UNKNOWN); /* so that a resumed run does not skip it */
    } else if (attempt && attempt->state == ATTEMPT_SUCCEEDED) {
        job->state = JOB_SKIPPED;
    }
}

void batch_init(struct batch *batch, const struct batch_options *options,
                const struct jobfile *file, struct journal *journal, struct poller *poller)
{
    *batch = (struct batch){
        .options = options, .poller = poller, .journal = journal, .began = clock_wall()};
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
    strings_free(&batch->excluded_hosts);
}

long batch_count(const struct batch *batch, enum job_state state)
{
    long count = 0;
    for (size_t i = 0; i < batch->count; i++)
        count += batch->jobs[i].line && batch->jobs[i].state == state;
    return count;
}

long batch_count_open(const struct batch *batch)
{
    return batch_count(batch, JOB_ACTIVE) + batch_count(batch, JOB_UNKNOWN);
}

bool batch_job_is_open(const struct job *job)
{
    return job->state == JOB_ACTIVE || job->state == JOB_UNKNOWN;
}

const struct job_attempt *batch_attempt(const struct batch *batch, const struct job *job)
{
    return journal_find(batch->journal, job->key);
}

void batch_tell(const struct batch *batch, const struct job *job, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *event = xvformat(format, arguments);
    va_end(arguments);
    char *sentence = job->line ? xformat("line %ld %s", job->line->number, event)
                               : xformat("a job no longer in the file %s", event);
    batch->options->tell(sentence);
    free(sentence);
    free(event);
}

char *batch_command(const struct job *job)
{
    struct buffer command = {0};
    buffer_add(&command, "exec \"${SHELL:-sh}\" -c ");
    buffer_add_quoted(&command, job->line->command);
    return buffer_detach(&command);
}

char *batch_log_path(const struct batch *batch, const struct job *job, const char *id)
{
    return launch_log_path(batch->options->name,
                           units_label("line%ld-%.8s", job->line->number, id).text);
}

void batch_open_attempt(struct batch *batch, struct job *job, const struct job_attempt *attempt)
{
    note(batch, attempt);
    job->tries += job->state == JOB_WAITING;
    job->state = JOB_ACTIVE;
}

bool batch_sync(struct batch *batch)
{
    batch->broken = batch->broken || !journal_sync(batch->journal, &batch->error);
    return !batch->broken;
}

static void wait_again(const struct batch *batch, struct job *job)
{
    job->state = batch->cancelling || !job->line ? JOB_CANCELLED : JOB_WAITING;
    job->inherited = false;
    job->started = 0;
}

void batch_void_attempt(struct batch *batch, struct job *job)
{
    set_attempt_state(batch, job, ATTEMPT_VOID, UNKNOWN);
    job->tries -= !job->inherited;
    wait_again(batch, job);
}

static void add_period(struct batch *batch, const struct job *job, double ended)
{
    double start = fmax(job->started, batch->began);
    if (job->started == 0 || job->inherited || batch->cancelling)
        return;
    struct gpu_period *period = APPEND(batch->periods, batch->period_count);
    *period =
        (struct gpu_period){.start = start, .end = fmax(ended, start), .first = job->tries <= 1};
    strings_extend(&period->devices, &batch_attempt(batch, job)->devices);
}

void batch_close_attempt(struct batch *batch, struct job *job, long exit_status, double ended,
                         const char *reason)
{
    add_period(batch, job, ended);
    /* A job may take a request to stop for a reason to exit cleanly, with its work undone. */
    if (batch->cancelling && !job->inherited) {
        set_attempt_state(batch, job, ATTEMPT_CANCELLED, exit_status);
        job->state = JOB_CANCELLED;
    } else if (exit_status == 0 && job->inherited && batch->options->fresh) {
        batch_void_attempt(batch, job);
    } else if (exit_status == 0) {
        set_attempt_state(batch, job, ATTEMPT_SUCCEEDED, 0);
        job->state = job->inherited ? JOB_SKIPPED : JOB_SUCCEEDED;
        batch_tell(batch, job,
                   job->inherited ? "is SKIPPED: it succeeded while no client was watching"
                                  : "succeeded");
    } else {
        set_attempt_state(batch, job, ATTEMPT_FAILED, exit_status);
        alloc_replace(&job->reason,
                      reason ? xstrdup(reason) : xformat("exit status %ld", exit_status));
        bool again = job->line && (job->inherited || job->tries <= batch->options->retries);
        const struct job_attempt *attempt = batch_attempt(batch, job);
        batch_tell(batch, job, "failed (%s)%s; log %s:%s", job->reason,
                   again ? " and will run again" : "", attempt->host, text_or(attempt->log, ""));
        job->state = JOB_FAILED;
        if (again)
            wait_again(batch, job);
    }
}

void batch_refuse(struct batch *batch, struct job *job, const char *reason)
{
    job->state = JOB_FAILED;
    alloc_replace(&job->reason, xstrdup(reason));
    batch_tell(batch, job, "failed: %s", reason);
}

void batch_count_running_time(struct batch *batch)
{
    for (size_t i = 0; i < batch->count; i++)
        if (batch->jobs[i].state == JOB_ACTIVE)
            add_period(batch, &batch->jobs[i], clock_wall());
}
