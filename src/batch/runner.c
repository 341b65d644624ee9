#include "gpufind/batch/runner.h"

static const double OUTAGE_TIMEOUT = 20;
static const double SIGNAL_TIMEOUT = 10;

static void init(struct runner *runner, struct batch *batch)
{
    *runner = (struct runner){
        .batch = batch, .dispatcher = {.batch = batch}, .tracker = {.batch = batch}};
}

void runner_start(struct runner *runner, struct batch *batch)
{
    init(runner, batch);
    /* A cluster's free GPUs are not the batch's to fill, so they do not count as idle. */
    if (!batch->settings->executor->scheduler)
        batch->free_at_start = snapshot_totals(remote_snapshot(batch->remote)).free_gpus;
}

void runner_start_cancelling(struct runner *runner, struct batch *batch)
{
    init(runner, batch);
    batch->cancelling = true;
    for (size_t i = 0; i < batch->count; i++) {
        struct batch_job *job = &batch->jobs[i];
        const struct job_attempt *attempt = batch_attempt(batch, job);
        bool failed = attempt && attempt->state == ATTEMPT_FAILED;
        if (job->state == JOB_WAITING)
            batch_set_state(batch, job, failed ? JOB_FAILED : JOB_CANCELLED);
    }
}

static enum batch_end step_cancelling(struct runner *runner)
{
    static const char *const signals[] = {"TERM", "KILL"};
    double now = runner->batch->remote->now();
    if (now >= runner->signal_deadline) {
        if (runner->signals_sent == COUNT_OF(signals))
            return BATCH_FINISHED;
        tracker_signal_jobs(&runner->tracker, signals[runner->signals_sent++]);
        runner->signal_deadline = now + SIGNAL_TIMEOUT;
    }
    tracker_step(&runner->tracker);
    return tracker_expects_news(&runner->tracker) ? BATCH_GOES_ON : BATCH_FINISHED;
}

/* Jobs keep their order only once it is known which of an earlier run's jobs must run again. */
static bool earlier_run_is_settled(const struct batch *batch)
{
    for (size_t i = 0; i < batch->open_count; i++)
        if (batch->open[i]->inherited && batch->open[i]->state == JOB_ACTIVE)
            return false;
    return true;
}

static enum batch_end step_running(struct runner *runner, bool news)
{
    struct batch *batch = runner->batch;
    const struct remote *remote = batch->remote;
    news = tracker_step(&runner->tracker) || news;
    bool settled = earlier_run_is_settled(batch);
    dispatcher_step(&runner->dispatcher, settled, news);
    if (snapshot_totals(remote_snapshot(remote)).hosts_read > 0)
        runner->outage_deadline = remote->now() + OUTAGE_TIMEOUT;

    if (!settled || runner->dispatcher.stage != DISPATCH_IDLE ||
        tracker_expects_news(&runner->tracker))
        return BATCH_GOES_ON;
    if (batch->counts[JOB_WAITING] == 0)
        return BATCH_FINISHED;
    /* Jobs on a silent host may fill --max-gpus, and nothing says when they will end. */
    bool limit_is_stuck = runner->dispatcher.no_room && batch->settings->max_gpus > 0 &&
                          batch->counts[JOB_UNKNOWN] > 0;
    return limit_is_stuck || remote->now() > runner->outage_deadline ? BATCH_STRANDED
                                                                     : BATCH_GOES_ON;
}

static enum batch_end decide(struct runner *runner, bool news, bool interrupted)
{
    struct batch *batch = runner->batch;
    if (interrupted)
        return BATCH_INTERRUPTED;
    if (batch->cancelling)
        return step_cancelling(runner);
    if (batch->broken)
        return BATCH_BROKEN;
    return journal_cancel_requested(batch->journal) ? BATCH_CANCELLED : step_running(runner, news);
}

enum batch_end runner_step(struct runner *runner, bool news, bool interrupted)
{
    if (runner->end == BATCH_GOES_ON)
        runner->end = decide(runner, news, interrupted);
    if (runner->end == BATCH_GOES_ON)
        return BATCH_GOES_ON;
    dispatcher_step(&runner->dispatcher, false, news);
    if (runner->dispatcher.stage != DISPATCH_IDLE)
        return BATCH_GOES_ON;
    dispatcher_free(&runner->dispatcher);
    tracker_free(&runner->tracker);
    batch_count_running_time(runner->batch);
    return batch_sync(runner->batch) ? runner->end : BATCH_BROKEN;
}
