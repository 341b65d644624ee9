#include "gpufind/batch/dispatch.h"

#include <string.h>

static const double RETRY_INTERVAL = 0.25;

/* The caller frees the result's `hosts`. */
static struct snapshot usable_hosts(const struct dispatcher *dispatcher)
{
    return snapshot_without(remote_snapshot(dispatcher->batch->remote),
                            &dispatcher->excluded_hosts);
}

static bool could_run(const struct batch *batch, const struct snapshot *hosts,
                      const struct request *request, struct error *reason)
{
    long limit = batch->settings->max_gpus;
    if (limit == 0 || request->gpus * request->nodes <= limit)
        return batch->settings->executor->could_run(hosts, request, reason);
    char *wanted = request_describe(request);
    error_set(reason, "%s can never fit under --max-gpus", wanted);
    free(wanted);
    return false;
}

/* Fails the waiting jobs that none of `hosts` could ever run. */
static void refuse_impossible(struct batch *batch, const struct snapshot *hosts)
{
    const struct request *possible = NULL; /* a batch repeats one request thousands of times */
    for (size_t i = 0; i < batch->count; i++) {
        struct batch_job *job = &batch->jobs[i];
        if (job->state != JOB_WAITING || (possible && request_equal(possible, &job->line->request)))
            continue;
        struct error reason;
        if (could_run(batch, hosts, &job->line->request, &reason))
            possible = &job->line->request;
        else
            batch_refuse(batch, job, reason.text);
    }
}

static void exclude_host(struct dispatcher *dispatcher, const struct error *error)
{
    struct batch *batch = dispatcher->batch;
    strings_add_once(&dispatcher->excluded_hosts, dispatcher->host);
    dispatcher->screened = false;
    struct snapshot left = usable_hosts(dispatcher);
    if (snapshot_totals(&left).hosts_read == 0) {
        batch->broken = true;
        batch->error = *error;
    } else {
        char *sentence = xformat("%s. It gets no jobs", error->text);
        batch->settings->tell(sentence);
        free(sentence);
    }
    free(left.hosts);
}

static struct batch_job *planned_job(const struct dispatcher *dispatcher, size_t index)
{
    return dispatcher->waiting[dispatcher->plan.positions[index]];
}

static void become_idle(struct dispatcher *dispatcher)
{
    plan_free(&dispatcher->plan);
    free(dispatcher->waiting);
    dispatcher->waiting = NULL;
    alloc_replace(&dispatcher->host, NULL);
    dispatcher->stage = DISPATCH_IDLE;
}

/* Returns the planned jobs to the queue, since they did not start, and gives their lease back. */
static void undo_start(struct dispatcher *dispatcher)
{
    for (size_t i = 0; i < dispatcher->plan.count; i++) {
        planned_job(dispatcher, i)->launching = false;
        batch_void_attempt(dispatcher->batch, planned_job(dispatcher, i));
    }
    allocation_withdraw(&dispatcher->plan.assignment.lease, dispatcher->batch->remote,
                        &dispatcher->withdrawal);
    dispatcher->stage = DISPATCH_WITHDRAWING;
}

static struct job make_job(const struct batch *batch, const struct job_line *line, const char *id)
{
    struct buffer command = {0};
    buffer_add_call(&command, "exec \"${SHELL:-sh}\" -c", line->command, NULL);
    return (struct job){
        .command = buffer_detach(&command),
        .text = line->command,
        .id = xstrdup(id),
        .log =
            job_log_path(batch->settings->name, units_label("line%ld-%.8s", line->number, id).text),
    };
}

static void open_attempt(struct batch *batch, struct batch_job *batch_job, const struct job *job,
                         const struct assignment *assignment)
{
    struct job_attempt attempt = {.key = (char *)batch_job->key,
                                  .id = job->id,
                                  .host = assignment->host,
                                  .on_cluster = assignment->lease.count == 0,
                                  .log = job->log,
                                  .exit_status = UNKNOWN};
    if (assignment->lease.count > 0) {
        attempt.lease = assignment->lease.parts[0].file;
        strings_extend(&attempt.devices, &assignment->lease.parts[0].uuids);
    }
    /* A scheduler's GPUs have no names here, so each gets one that no other job has. */
    const struct request *request = &batch_job->line->request;
    for (long i = 0; attempt.on_cluster && i < request->gpus * request->nodes; i++)
        strings_adopt(&attempt.devices, xformat("%s/%ld", job->id, i));
    batch_open_attempt(batch, batch_job, &attempt);
    batch_job->launching = true;
    strings_free(&attempt.devices);
}

static void tell_overrides(struct dispatcher *dispatcher)
{
    const struct batch_settings *settings = dispatcher->batch->settings;
    char *sentence = job_setup_describe_overrides(&settings->setup, &dispatcher->plan.assignment);
    if (sentence && !dispatcher->told_overrides)
        settings->tell(sentence);
    dispatcher->told_overrides = dispatcher->told_overrides || sentence;
    free(sentence);
}

/* The attempts are on disk before they can start, so that a client that comes back finds them. */
static void begin_launch(struct dispatcher *dispatcher)
{
    struct batch *batch = dispatcher->batch;
    const struct plan *plan = &dispatcher->plan;
    struct job *jobs = xcalloc(plan->count, sizeof *jobs);
    for (size_t i = 0; i < plan->count; i++) {
        jobs[i] = make_job(batch, planned_job(dispatcher, i)->line, plan->ids.items[i]);
        open_attempt(batch, planned_job(dispatcher, i), &jobs[i], &plan->assignment);
    }
    for (size_t i = 0; i < plan->positions[0]; i++)
        dispatcher->waiting[i]->overtaken++;
    if (batch_sync(batch)) {
        tell_overrides(dispatcher);
        dispatcher->launch = (struct launch){.remote = batch->remote,
                                             .setup = &batch->settings->setup,
                                             .assignment = &plan->assignment};
        launch_submitted(&dispatcher->launch, jobs, plan->count);
        dispatcher->stage = DISPATCH_LAUNCHING;
    } else {
        undo_start(dispatcher);
    }
    for (size_t i = 0; i < plan->count; i++)
        job_free(&jobs[i]);
    free(jobs);
}

static void note_started(struct dispatcher *dispatcher, size_t index, char *scheduler_id)
{
    struct batch *batch = dispatcher->batch;
    struct batch_job *job = planned_job(dispatcher, index);
    if (scheduler_id) {
        struct job_attempt attempt = *batch_attempt(batch, job);
        attempt.scheduler_id = scheduler_id;
        batch_open_attempt(batch, job, &attempt);
        int digits = (int)strcspn(scheduler_id, ";"); /* a cluster's name may follow */
        const char *cluster = scheduler_id[digits] ? scheduler_id + digits + 1 : "";
        batch_tell(batch, job, "submitted as %.*s_%zu%s%s; log %s", digits, scheduler_id, index,
                   *cluster ? " on " : "", cluster, batch_attempt(batch, job)->log);
        return;
    }
    char *place = assignment_describe(&dispatcher->plan.assignment);
    job->started = batch->remote->wall();
    batch_tell(batch, job, "started on %s; log %s", place, batch_attempt(batch, job)->log);
    free(place);
}

static void finish_launch(struct dispatcher *dispatcher)
{
    struct launch_answer answer;
    struct error error;
    bool launched = launch_finish(&dispatcher->launch, &answer, &error);
    if (!launched && error.kind != ERROR_NO_ANSWER) {
        undo_start(dispatcher);
        for (size_t i = 0; error.kind == ERROR_REJECTED && i < dispatcher->plan.count; i++)
            batch_refuse(dispatcher->batch, planned_job(dispatcher, i), error.text);
        if (error.kind != ERROR_REJECTED)
            exclude_host(dispatcher, &error);
        return;
    }
    /* Without an answer the attempts stay open, and the host's records will tell the tracker. */
    for (size_t i = 0; i < dispatcher->plan.count; i++) {
        planned_job(dispatcher, i)->launching = false;
        if (launched)
            note_started(dispatcher, i, answer.scheduler_id);
    }
    launch_answer_free(&answer);
    become_idle(dispatcher);
}

static void finish_lease(struct dispatcher *dispatcher)
{
    const struct remote *remote = dispatcher->batch->remote;
    struct acquire *acquire = &dispatcher->acquire;
    if (acquire->result == CLAIM_GRANTED) {
        dispatcher->plan.assignment = assignment_of_lease(&acquire->allocation);
        begin_launch(dispatcher);
        return;
    }
    if (acquire->result == CLAIM_FAILED && acquire->error.kind == ERROR_HOST_UNUSABLE)
        exclude_host(dispatcher, &acquire->error);
    else if (acquire->result == CLAIM_FAILED)
        remote_probe(remote, dispatcher->host);
    dispatcher->retry_at = remote->now() + RETRY_INTERVAL;
    become_idle(dispatcher);
}

/* A device that several jobs share counts once. */
static long count_held_gpus(const struct batch *batch)
{
    struct lookup seen = {0};
    long count = 0;
    for (size_t i = 0; i < batch->open_count; i++) {
        const struct strings *devices = &batch_attempt(batch, batch->open[i])->devices;
        for (size_t j = 0; j < devices->count; j++)
            count += lookup_add(&seen, devices->items[j], 0);
    }
    lookup_free(&seen);
    return count;
}

static bool make_plan(struct dispatcher *dispatcher, const struct snapshot *hosts)
{
    struct batch *batch = dispatcher->batch;
    size_t count = (size_t)batch->counts[JOB_WAITING];
    struct waiting_job *jobs = xcalloc(count, sizeof *jobs);
    struct job_queue queue = {.jobs = jobs,
                              .scheduler_options = &batch->settings->setup.scheduler_options,
                              .max_gpus = batch->settings->max_gpus,
                              .held_gpus = count_held_gpus(batch)};
    dispatcher->waiting = xcalloc(count, sizeof(struct batch_job *));
    for (struct batch_job *job = batch->jobs; queue.count < count; job++) {
        if (job->state == JOB_WAITING) {
            dispatcher->waiting[queue.count] = job;
            jobs[queue.count++] = (struct waiting_job){&job->line->request, job->overtaken};
        }
    }
    bool planned = count > 0 && batch->settings->executor->plan(hosts, &queue, &dispatcher->plan);
    free(jobs);
    return planned;
}

static void begin_lease(struct dispatcher *dispatcher)
{
    const struct job_line *line = planned_job(dispatcher, 0)->line;
    dispatcher->note = units_label("batch, line %ld", line->number);
    struct claim_spec spec = claim_spec_for_job(&line->request, dispatcher->note.text);
    acquire_start_at(&dispatcher->acquire, dispatcher->batch->remote, &spec,
                     &dispatcher->plan.placement);
    dispatcher->stage = DISPATCH_LEASING;
}

static void begin_start(struct dispatcher *dispatcher)
{
    struct snapshot hosts = usable_hosts(dispatcher);
    if (!dispatcher->screened && snapshot_totals(&hosts).hosts_read > 0) {
        refuse_impossible(dispatcher->batch, &hosts);
        dispatcher->screened = true;
    }
    const struct plan *plan = &dispatcher->plan;
    dispatcher->no_room = !make_plan(dispatcher, &hosts);
    if (dispatcher->no_room) {
        become_idle(dispatcher);
    } else if (plan->placement.count > 0) {
        dispatcher->host = xstrdup(plan->placement.places[0].host->name);
        begin_lease(dispatcher);
    } else {
        dispatcher->host = xstrdup(plan->assignment.host);
        begin_launch(dispatcher);
    }
    free(hosts.hosts);
}

void dispatcher_step(struct dispatcher *dispatcher, bool may_start, bool news)
{
    const struct remote *remote = dispatcher->batch->remote;
    if (dispatcher->stage == DISPATCH_LEASING && acquire_step(&dispatcher->acquire))
        finish_lease(dispatcher);
    if (dispatcher->stage == DISPATCH_LAUNCHING && dispatcher->launch.task.done)
        finish_launch(dispatcher);
    if (dispatcher->stage == DISPATCH_WITHDRAWING && changes_done(&dispatcher->withdrawal)) {
        changes_clear(&dispatcher->withdrawal, remote);
        become_idle(dispatcher);
    }
    dispatcher->no_room = dispatcher->no_room && !news;
    if (dispatcher->stage == DISPATCH_IDLE && may_start && !dispatcher->batch->broken &&
        !dispatcher->no_room && remote->now() >= dispatcher->retry_at)
        begin_start(dispatcher);
}

void dispatcher_free(struct dispatcher *dispatcher)
{
    strings_free(&dispatcher->excluded_hosts);
}
