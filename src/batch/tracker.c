#include "gpufind/batch/tracker.h"

#include <string.h>

#include "gpufind/base/clock.h"
#include "gpufind/claim/change.h"
#include "gpufind/source/claims/claims.h"

extern const char embedded_job_status_sh[];

static const double HOST_INTERVAL = 0.25;
static const double CLUSTER_INTERVAL = 1;
static const double RETRY_INTERVAL = 2;
static const double SILENCE_TIMEOUT = 20;

/* The watch on one host. */
struct tracked_host {
    char *host;
    struct task task;
    bool asking;
    struct lookup asked; /* the jobs, by the id of their try */
    double next_look, next_queue_check;
    double heard; /* when it last answered; 0 for not in this run */
    bool silent;
    const char *signal;
};

static struct tracked_host *tracked_host_for(struct tracker *tracker, const char *host)
{
    for (size_t i = 0; i < tracker->count; i++)
        if (text_equal(tracker->hosts[i]->host, host))
            return tracker->hosts[i];
    struct tracked_host *tracked = xcalloc(1, sizeof *tracked);
    tracked->host = xstrdup(host);
    *APPEND(tracker->hosts, tracker->count) = tracked;
    return tracked;
}

static bool is_watched_by(const struct batch *batch, const struct job *job,
                          const struct tracked_host *tracked)
{
    return batch_job_is_open(job) && text_equal(batch_attempt(batch, job)->host, tracked->host);
}

static void fall_silent(struct batch *batch, struct tracked_host *tracked, const char *reason)
{
    for (size_t i = 0; i < batch->count; i++) {
        struct job *job = &batch->jobs[i];
        if (job->state == JOB_ACTIVE && is_watched_by(batch, job, tracked)) {
            job->state = JOB_UNKNOWN;
            batch_tell(batch, job, "is unknown, and is not restarted: %s: %s", tracked->host,
                       reason);
        }
    }
    tracked->silent = true;
    tracked->next_look = clock_now() + RETRY_INTERVAL;
}

static void ask(struct batch *batch, struct tracked_host *tracked)
{
    const struct target *target = poller_target(batch->poller, tracked->host);
    if (!target) {
        fall_silent(batch, tracked, "it is not among the hosts of this run");
        return;
    }
    struct strings ids = {0};
    for (size_t i = 0; i < batch->count; i++) {
        if (is_watched_by(batch, &batch->jobs[i], tracked)) {
            strings_add(&ids, batch_attempt(batch, &batch->jobs[i])->id);
            lookup_add(&tracked->asked, ids.items[ids.count - 1], i);
        }
    }
    bool on_cluster = target->group->is_cluster;
    bool checks_queue = clock_now() >= tracked->next_queue_check || batch->cancelling;
    if (checks_queue)
        tracked->next_queue_check = clock_now() + target->group->settings.min_interval;
    struct buffer script = {0};
    char *words = strings_join_quoted(&ids);
    launch_add_common(&script, "", on_cluster && checks_queue);
    const char *scheduler = checks_queue ? "ask" : "spare";
    buffer_format(&script, "scheduler=%s\n%s", on_cluster ? scheduler : "", embedded_job_status_sh);
    buffer_format(&script, "show_jobs %s\n", words);
    if (tracked->signal)
        buffer_format(&script, "stop_jobs %s %s\n", tracked->signal, words);
    tracked->signal = NULL;
    tracked->task.script = buffer_detach(&script);
    tracked->asking = true;

    poller_send(batch->poller, tracked->host, &tracked->task);
    free(words);
    strings_free(&ids);
}

/* A wrapper that was killed, or never ran, leaves its lease to us. */
static void drop_lease(struct batch *batch, const struct job_attempt *attempt)
{
    if (!attempt->lease)
        return;
    struct changes changes = {0};
    changes_add(&changes, attempt->host,
                claims_change_script(changes_folder(batch->poller, attempt->host), "drop_claims",
                                     attempt->lease, NULL));
    changes_run(&changes, batch->poller, &(struct error){0});
}

/* `words` are "ID STATE START END STATUS"; `offset` turns the host's milliseconds into our time. */
static bool apply(struct batch *batch, struct job *job, const struct strings *words, double offset)
{
    const char *state = words->items[1];
    const struct job_attempt *attempt = batch_attempt(batch, job);
    if (words->count > 2)
        job->started = strtod(words->items[2], NULL) / 1000 + offset;
    if (text_equal(state, "running") || text_equal(state, "queued")) {
        job->tries += job->inherited;
        job->inherited = false;
        job->state = JOB_ACTIVE;
        return false;
    }
    if (text_equal(state, "ended") && words->count == 5) {
        batch_close_attempt(batch, job, units_leading_number(words->items[4]),
                            strtod(words->items[3], NULL) / 1000 + offset, NULL);
    } else if (text_equal(state, "lost") || (text_equal(state, "never") && attempt->slurm_job)) {
        drop_lease(batch, attempt);
        batch_close_attempt(batch, job, UNKNOWN, clock_wall(),
                            attempt->on_cluster ? "it left Slurm's queue without a result"
                                                : "it was killed, or its host restarted");
    } else if (text_equal(state, "never")) {
        drop_lease(batch, attempt);
        batch_void_attempt(batch, job);
    } else {
        batch_refuse(batch, job,
                     "its record on the host cannot be read; check ~/.local/state/gpufind there");
    }
    return true;
}

static bool take_answer(struct batch *batch, struct tracked_host *tracked)
{
    const struct sections *output = &tracked->task.output;
    bool changed = false;
    struct strings lines = {0};
    strings_split(&lines, tracked->task.ran ? sections_find(output, "jobs") : NULL, "\r\n");
    double offset = clock_wall() - strtod(text_or(sections_find(output, "now"), "0"), NULL) / 1000;
    for (size_t i = 0, position = 0; i < lines.count; i++) {
        struct strings words = {0};
        strings_split(&words, lines.items[i], " ");
        if (words.count >= 2 && lookup_find(&tracked->asked, words.items[0], &position) &&
            batch_job_is_open(&batch->jobs[position]))
            changed = apply(batch, &batch->jobs[position], &words, offset) || changed;
        strings_free(&words);
    }
    /* From the answer on, so that a slow host has time for its probes in between. */
    bool on_cluster = poller_target(batch->poller, tracked->host)->group->is_cluster;
    tracked->next_look = clock_now() + (on_cluster ? CLUSTER_INTERVAL : HOST_INTERVAL);
    tracked->silent = false;
    if (lines.count > 0)
        tracked->heard = clock_now();
    else
        fall_silent(batch, tracked, text_or(tracked->task.error.text, "it gave no answer"));
    if (changed && !on_cluster)
        poller_ask(batch->poller, tracked->host);
    strings_free(&lines);
    task_clear(&tracked->task);
    lookup_free(&tracked->asked);
    tracked->asking = false;
    return changed;
}

bool tracker_step(struct tracker *tracker)
{
    struct batch *batch = tracker->batch;
    bool changed = false;
    for (size_t i = 0; i < tracker->count; i++)
        if (tracker->hosts[i]->task.done)
            changed = take_answer(batch, tracker->hosts[i]) || changed;
    for (size_t i = 0; i < batch->count; i++) {
        struct tracked_host *tracked =
            batch_job_is_open(&batch->jobs[i])
                ? tracked_host_for(tracker, batch_attempt(batch, &batch->jobs[i])->host)
                : NULL;
        if (tracked && !tracked->asking && clock_now() >= tracked->next_look)
            ask(batch, tracked);
    }
    return changed;
}

void tracker_stop_jobs(struct tracker *tracker, const char *signal)
{
    struct batch *batch = tracker->batch;
    for (size_t i = 0; i < batch->count; i++)
        if (batch_job_is_open(&batch->jobs[i]))
            tracked_host_for(tracker, batch_attempt(batch, &batch->jobs[i])->host)->signal = signal;
}

bool tracker_has_hope(const struct tracker *tracker)
{
    const struct batch *batch = tracker->batch;
    for (size_t i = 0; i < batch->count; i++)
        if (batch->jobs[i].state == JOB_ACTIVE && (batch->jobs[i].line || batch->cancelling))
            return true;
    for (size_t i = 0; i < tracker->count; i++) {
        const struct tracked_host *tracked = tracker->hosts[i];
        if (tracked->silent && tracked->heard > 0 && clock_now() - tracked->heard < SILENCE_TIMEOUT)
            return true;
    }
    return false;
}

void tracker_free(struct tracker *tracker)
{
    for (size_t i = 0; i < tracker->count; i++) {
        struct tracked_host *tracked = tracker->hosts[i];
        if (tracked->asking)
            poller_forget(tracker->batch->poller, tracked->host, &tracked->task);
        task_clear(&tracked->task);
        lookup_free(&tracked->asked);
        free(tracked->host);
        free(tracked);
    }
    free(tracker->hosts);
}
