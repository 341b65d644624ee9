#include "gpufind/jobs/track.h"

#include <string.h>

#include "gpufind/base/clock.h"
#include "gpufind/jobs/change.h"
#include "gpufind/source/claims.h"

extern const char embedded_job_status_sh[];

static const double HOST_INTERVAL = 0.25;
static const double CLUSTER_INTERVAL = 1;
static const double RETRY_INTERVAL = 2;
static const double SILENCE_PATIENCE = 20;

/* The watch on one host. */
struct lookout {
    char *host;
    struct errand errand;
    bool asking;
    struct lookup asked; /* the jobs, by the id of their try */
    double next_look, next_queue_check;
    double heard; /* when it last answered; 0 for not in this run */
    bool silent;
    const char *signal;
};

static struct lookout *lookout_for(struct tracker *tracker, const char *host)
{
    for (size_t i = 0; i < tracker->count; i++)
        if (text_equal(tracker->lookouts[i]->host, host))
            return tracker->lookouts[i];
    struct lookout *lookout = xcalloc(1, sizeof *lookout);
    lookout->host = xstrdup(host);
    *APPEND(tracker->lookouts, tracker->count) = lookout;
    return lookout;
}

static bool is_watched_by(const struct batch *batch, const struct job *job,
                          const struct lookout *lookout)
{
    return batch_job_is_open(job) && text_equal(batch_try(batch, job)->host, lookout->host);
}

static void fall_silent(struct batch *batch, struct lookout *lookout, const char *reason)
{
    for (size_t i = 0; i < batch->count; i++) {
        struct job *job = &batch->jobs[i];
        if (job->state == JOB_ACTIVE && is_watched_by(batch, job, lookout)) {
            job->state = JOB_UNKNOWN;
            batch_tell(batch, job, "is unknown, and is not restarted: %s: %s", lookout->host,
                       reason);
        }
    }
    lookout->silent = true;
    lookout->next_look = clock_now() + RETRY_INTERVAL;
}

static void ask(struct batch *batch, struct lookout *lookout)
{
    const struct target *target = poller_target(batch->poller, lookout->host);
    if (!target) {
        fall_silent(batch, lookout, "it is not among the hosts of this run");
        return;
    }
    struct strings ids = {0};
    for (size_t i = 0; i < batch->count; i++) {
        if (is_watched_by(batch, &batch->jobs[i], lookout)) {
            strings_add(&ids, batch_try(batch, &batch->jobs[i])->id);
            lookup_add(&lookout->asked, ids.items[ids.count - 1], i);
        }
    }
    bool on_cluster = target->group->is_cluster;
    bool checks_queue = clock_now() >= lookout->next_queue_check || batch->cancelling;
    if (checks_queue)
        lookout->next_queue_check = clock_now() + target->group->settings.least_interval;
    struct buffer script = {0};
    char *words = strings_join_quoted(&ids);
    launch_add_common(&script, "", on_cluster && checks_queue);
    const char *scheduler = checks_queue ? "ask" : "spare";
    buffer_format(&script, "scheduler=%s\n%s", on_cluster ? scheduler : "", embedded_job_status_sh);
    buffer_format(&script, "show_jobs %s\n", words);
    if (lookout->signal)
        buffer_format(&script, "stop_jobs %s %s\n", lookout->signal, words);
    lookout->signal = NULL;
    lookout->errand.script = buffer_take(&script);
    lookout->asking = true;

    poller_send(batch->poller, lookout->host, &lookout->errand);
    free(words);
    strings_free(&ids);
}

/* A wrapper that was killed, or never ran, leaves its lease to us. */
static void drop_lease(struct batch *batch, const struct try *try)
{
    if (!try->lease)
        return;
    struct changes changes = {0};
    changes_add(&changes, try->host,
                claims_change_script(changes_folder(batch->poller, try->host), "drop_claims",
                                     try->lease, NULL));
    changes_run(&changes, batch->poller, &(struct error){0});
}

/* `words` are "ID STATE START END STATUS"; `offset` turns the host's milliseconds into our time. */
static bool apply(struct batch *batch, struct job *job, const struct strings *words, double offset)
{
    const char *state = words->items[1];
    const struct try *try = batch_try(batch, job);
    if (words->count > 2)
        job->started = strtod(words->items[2], NULL) / 1000 + offset;
    if (text_equal(state, "running") || text_equal(state, "queued")) {
        job->tries += job->inherited;
        job->inherited = false;
        job->state = JOB_ACTIVE;
        return false;
    }
    if (text_equal(state, "ended") && words->count == 5) {
        batch_close_try(batch, job, units_leading_number(words->items[4]),
                        strtod(words->items[3], NULL) / 1000 + offset, NULL);
    } else if (text_equal(state, "lost") || (text_equal(state, "never") && try->slurm_job)) {
        drop_lease(batch, try);
        batch_close_try(batch, job, UNKNOWN, clock_wall(),
                        try->on_cluster ? "it left Slurm's queue without a result"
                                        : "it was killed, or its host restarted");
    } else if (text_equal(state, "never")) {
        drop_lease(batch, try);
        batch_void_try(batch, job);
    } else {
        batch_refuse(batch, job,
                     "its record on the host cannot be read; check ~/.local/state/gpufind there");
    }
    return true;
}

static bool take_answer(struct batch *batch, struct lookout *lookout)
{
    const struct sections *output = &lookout->errand.output;
    bool changed = false;
    struct strings lines = {0};
    strings_split(&lines, lookout->errand.ran ? sections_find(output, "jobs") : NULL, "\r\n");
    double offset = clock_wall() - strtod(text_or(sections_find(output, "now"), "0"), NULL) / 1000;
    for (size_t i = 0, position = 0; i < lines.count; i++) {
        struct strings words = {0};
        strings_split(&words, lines.items[i], " ");
        if (words.count >= 2 && lookup_find(&lookout->asked, words.items[0], &position) &&
            batch_job_is_open(&batch->jobs[position]))
            changed = apply(batch, &batch->jobs[position], &words, offset) || changed;
        strings_free(&words);
    }
    /* From the answer on, so that a slow host has time for its probes in between. */
    bool on_cluster = poller_target(batch->poller, lookout->host)->group->is_cluster;
    lookout->next_look = clock_now() + (on_cluster ? CLUSTER_INTERVAL : HOST_INTERVAL);
    lookout->silent = false;
    if (lines.count > 0)
        lookout->heard = clock_now();
    else
        fall_silent(batch, lookout, text_or(lookout->errand.error.text, "it gave no answer"));
    if (changed && !on_cluster)
        poller_ask(batch->poller, lookout->host);
    strings_free(&lines);
    errand_clear(&lookout->errand);
    lookup_free(&lookout->asked);
    lookout->asking = false;
    return changed;
}

bool tracker_step(struct tracker *tracker)
{
    struct batch *batch = tracker->batch;
    bool changed = false;
    for (size_t i = 0; i < tracker->count; i++)
        if (tracker->lookouts[i]->errand.done)
            changed = take_answer(batch, tracker->lookouts[i]) || changed;
    for (size_t i = 0; i < batch->count; i++) {
        struct lookout *lookout =
            batch_job_is_open(&batch->jobs[i])
                ? lookout_for(tracker, batch_try(batch, &batch->jobs[i])->host)
                : NULL;
        if (lookout && !lookout->asking && clock_now() >= lookout->next_look)
            ask(batch, lookout);
    }
    return changed;
}

void tracker_stop_jobs(struct tracker *tracker, const char *signal)
{
    struct batch *batch = tracker->batch;
    for (size_t i = 0; i < batch->count; i++)
        if (batch_job_is_open(&batch->jobs[i]))
            lookout_for(tracker, batch_try(batch, &batch->jobs[i])->host)->signal = signal;
}

bool tracker_has_hope(const struct tracker *tracker)
{
    const struct batch *batch = tracker->batch;
    for (size_t i = 0; i < batch->count; i++)
        if (batch->jobs[i].state == JOB_ACTIVE && (batch->jobs[i].line || batch->cancelling))
            return true;
    for (size_t i = 0; i < tracker->count; i++) {
        const struct lookout *lookout = tracker->lookouts[i];
        if (lookout->silent && lookout->heard > 0 &&
            clock_now() - lookout->heard < SILENCE_PATIENCE)
            return true;
    }
    return false;
}

void tracker_free(struct tracker *tracker)
{
    for (size_t i = 0; i < tracker->count; i++) {
        struct lookout *lookout = tracker->lookouts[i];
        if (lookout->asking)
            poller_forget(tracker->batch->poller, lookout->host, &lookout->errand);
        errand_clear(&lookout->errand);
        lookup_free(&lookout->asked);
        free(lookout->host);
        free(lookout);
    }
    free(tracker->lookouts);
}
