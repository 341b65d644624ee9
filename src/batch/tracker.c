#include "gpufind/batch/tracker.h"

#include "gpufind/job/control.h"
#include "gpufind/job/executors.h"

static const double RETRY_INTERVAL = 2;
static const double SILENCE_TIMEOUT = 20;

struct tracked_host {
    char *name;
    struct task status, signal;
    bool asking;
    struct lookup asked; /* positions in the batch, by the id of the job's attempt */
    double next_look, next_scheduler_check;
    double answered; /* when the host last answered; 0 if it has not in this run */
    bool silent;
    const char *pending_signal;
};

static struct tracked_host *tracked_host_of(struct tracker *tracker, const struct batch_job *job)
{
    const char *name = batch_attempt(tracker->batch, job)->host;
    for (size_t i = 0; i < tracker->count; i++)
        if (text_equal(tracker->hosts[i]->name, name))
            return tracker->hosts[i];
    struct tracked_host *host = xcalloc(1, sizeof *host);
    host->name = xstrdup(name);
    *APPEND(tracker->hosts, tracker->count) = host;
    return host;
}

static bool runs_on(const struct batch *batch, const struct batch_job *job,
                    const struct tracked_host *host)
{
    return !job->launching && text_equal(batch_attempt(batch, job)->host, host->name);
}

static void mark_silent(struct batch *batch, struct tracked_host *host, const char *reason)
{
    for (size_t i = 0; i < batch->open_count; i++) {
        struct batch_job *job = batch->open[i];
        if (job->state == JOB_ACTIVE && runs_on(batch, job, host)) {
            batch_set_state(batch, job, JOB_UNKNOWN);
            batch_tell(batch, job, "is unknown, and is not restarted: %s: %s", host->name, reason);
        }
    }
    host->silent = true;
    host->next_look = batch->remote->now() + RETRY_INTERVAL;
}

static void ask(struct batch *batch, struct tracked_host *host)
{
    const struct remote *remote = batch->remote;
    const struct target *target = remote_target(remote, host->name);
    if (!target) {
        mark_silent(batch, host, "it is not among the hosts of this run");
        return;
    }
    struct strings ids = {0};
    struct strings logs = {0};
    for (size_t i = 0; i < batch->open_count; i++) {
        const struct batch_job *job = batch->open[i];
        if (runs_on(batch, job, host)) {
            strings_add(&ids, batch_attempt(batch, job)->id);
            strings_adopt(&logs, xformat("%s/%s", batch->settings->setup.folder,
                                         text_or(batch_attempt(batch, job)->log, "")));
            lookup_add(&host->asked, ids.items[ids.count - 1], (size_t)(job - batch->jobs));
        }
    }
    bool ask_scheduler = remote->now() >= host->next_scheduler_check || batch->cancelling;
    if (ask_scheduler)
        host->next_scheduler_check = remote->now() + target->group->settings.min_interval;
    /* The look comes first: it bars any job that has not started, which the signal would miss. */
    job_ask_status(&host->status, remote, host->name, &ids, &logs, ask_scheduler);
    if (host->pending_signal)
        job_signal(&host->signal, remote, host->name, &ids, host->pending_signal);
    else
        host->signal.done = true;
    host->pending_signal = NULL;
    host->asking = true;
    strings_free(&ids);
    strings_free(&logs);
}

/* A wrapper that was killed, or never ran, has left its lease behind. */
static void close_vanished(struct tracker *tracker, struct batch_job *job, enum record_state state)
{
    struct batch *batch = tracker->batch;
    const struct job_attempt *attempt = batch_attempt(batch, job);
    if (attempt->lease)
        changes_send(&tracker->dropped_leases, batch->remote, attempt->host, "drop_claim",
                     attempt->lease, NULL);
    /* A job that a scheduler accepted and never started has failed: it was cancelled or refused. */
    if (state == RECORD_NEVER && !attempt->scheduler_id)
        batch_void_attempt(batch, job);
    else
        batch_close_attempt(batch, job, UNKNOWN, batch->remote->wall(),
                            executor_of_host(batch->remote, attempt->host)->lost_reason);
}

/* Returns whether the attempt is over. */
static bool apply_status(struct tracker *tracker, struct batch_job *job,
                         const struct job_status *status)
{
    struct batch *batch = tracker->batch;
    if (status->started != 0)
        job->started = status->started;
    switch (status->state) {
    case RECORD_QUEUED:
    case RECORD_RUNNING:
        job->attempts += job->inherited;
        job->inherited = false;
        batch_set_state(batch, job, JOB_ACTIVE);
        return false;
    case RECORD_ENDED:
        batch_close_attempt(batch, job, status->exit_status, status->ended, NULL);
        return true;
    case RECORD_UNREADABLE:
        batch_refuse(batch, job,
                     "its record on the host cannot be read; check ~/.local/state/gpufind there");
        return true;
    default:
        close_vanished(tracker, job, status->state);
        return true;
    }
}

static void end_question(const struct remote *remote, struct tracked_host *host)
{
    remote_discard(remote, host->name, &host->status);
    remote_discard(remote, host->name, &host->signal);
    lookup_free(&host->asked);
    host->asking = false;
}

static bool apply_answer(struct tracker *tracker, struct tracked_host *host)
{
    struct batch *batch = tracker->batch;
    const struct remote *remote = batch->remote;
    struct job_statuses statuses = job_read_status(&host->status, remote->wall());
    bool changed = false;
    for (size_t i = 0, position = 0; i < statuses.count; i++)
        if (lookup_find(&host->asked, statuses.items[i].id, &position) &&
            batch_job_is_open(&batch->jobs[position]))
            changed = apply_status(tracker, &batch->jobs[position], &statuses.items[i]) || changed;

    /* The interval counts from the answer, so that a slow host has time for its probes. */
    const struct executor *executor = executor_of_host(remote, host->name);
    host->next_look = remote->now() + executor->status_interval;
    host->silent = false;
    if (statuses.count > 0)
        host->answered = remote->now();
    else
        mark_silent(batch, host, text_or(host->status.error.text, "it gave no answer"));
    if (changed && !executor->scheduler) /* GPUs have come free for the next job */
        remote_probe(remote, host->name);
    job_statuses_free(&statuses);
    end_question(remote, host);
    return changed;
}

bool tracker_step(struct tracker *tracker)
{
    struct batch *batch = tracker->batch;
    bool changed = false;
    for (size_t i = 0; i < tracker->count; i++)
        if (tracker->hosts[i]->status.done && tracker->hosts[i]->signal.done)
            changed = apply_answer(tracker, tracker->hosts[i]) || changed;
    if (changes_done(&tracker->dropped_leases))
        changes_clear(&tracker->dropped_leases, batch->remote);
    for (size_t i = 0; i < batch->open_count; i++) {
        struct tracked_host *host = tracked_host_of(tracker, batch->open[i]);
        if (!batch->open[i]->launching && !host->asking && batch->remote->now() >= host->next_look)
            ask(batch, host);
    }
    return changed;
}

void tracker_signal_jobs(struct tracker *tracker, const char *signal)
{
    for (size_t i = 0; i < tracker->batch->open_count; i++)
        tracked_host_of(tracker, tracker->batch->open[i])->pending_signal = signal;
}

bool tracker_expects_news(const struct tracker *tracker)
{
    const struct batch *batch = tracker->batch;
    for (size_t i = 0; i < batch->open_count; i++)
        if (batch->open[i]->state == JOB_ACTIVE && (batch->open[i]->line || batch->cancelling))
            return true;
    for (size_t i = 0; i < tracker->count; i++) {
        const struct tracked_host *host = tracker->hosts[i];
        if (host->silent && host->answered > 0 &&
            batch->remote->now() - host->answered < SILENCE_TIMEOUT)
            return true;
    }
    return tracker->dropped_leases.count > 0;
}

void tracker_free(struct tracker *tracker)
{
    for (size_t i = 0; i < tracker->count; i++) {
        end_question(tracker->batch->remote, tracker->hosts[i]);
        free(tracker->hosts[i]->name);
        free(tracker->hosts[i]);
    }
    changes_clear(&tracker->dropped_leases, tracker->batch->remote);
    free(tracker->hosts);
}
