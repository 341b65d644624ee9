#include "gpufind/batch/runner.h"

#include "gpufind/base/clock.h"
#include "gpufind/base/interrupt.h"
#include "gpufind/batch/dispatch.h"
#include "gpufind/batch/tracker.h"

static const double TICK = 0.1;
static const double OUTAGE_TIMEOUT = 20;
static const double TIME_TO_STOP = 10;

static bool inherits_unsettled_tries(const struct batch *batch)
{
    for (size_t i = 0; i < batch->count; i++)
        if (batch->jobs[i].inherited && batch->jobs[i].state == JOB_ACTIVE)
            return true;
    return false;
}

static bool dispatch(struct batch *batch)
{
    if (batch->options->on_cluster)
        return dispatch_to_cluster(batch);
    return dispatch_to_hosts(batch);
}

static enum batch_end drive(struct batch *batch, struct tracker *tracker,
                            void (*show_progress)(const struct batch *))
{
    double last_reading = snapshot_totals(poller_snapshot(batch->poller)).hosts_read > 0
                              ? clock_now()
                              : -OUTAGE_TIMEOUT;
    bool screened = batch->options->on_cluster;
    for (bool news = true;;) {
        if (batch->broken)
            return BATCH_BROKEN;
        if (interrupt_pending())
            return BATCH_INTERRUPTED;
        if (journal_cancel_requested(batch->journal))
            return BATCH_CANCELLED;
        news = tracker_step(tracker) || news;
        /* Jobs keep their order only once it is known which of an earlier run's must run again. */
        bool settled = !inherits_unsettled_tries(batch);
        if (settled && !screened && last_reading > 0) {
            dispatch_refuse_impossible(batch);
            screened = true;
        }
        bool started = settled && news && dispatch(batch);
        if (snapshot_totals(poller_snapshot(batch->poller)).hosts_read > 0)
            last_reading = clock_now();
        bool waiting = batch_count(batch, JOB_WAITING) > 0;
        bool capped_by_unknown =
            !started && batch->options->max_gpus > 0 && batch_count(batch, JOB_UNKNOWN) > 0;
        if (!batch->broken && settled && !tracker_has_hope(tracker) &&
            (!waiting || capped_by_unknown || clock_now() - last_reading > OUTAGE_TIMEOUT))
            return waiting ? BATCH_STRANDED : BATCH_FINISHED;
        show_progress(batch);
        news = poller_step(batch->poller, started ? 0 : clock_now() + TICK, -1) || started;
    }
}

enum batch_end batch_run(struct batch *batch, void (*show_progress)(const struct batch *batch))
{
    struct tracker tracker = {.batch = batch};
    batch->free_at_start =
        batch->options->on_cluster ? 0 : snapshot_totals(poller_snapshot(batch->poller)).free_gpus;
    enum batch_end end = drive(batch, &tracker, show_progress);
    tracker_free(&tracker);
    batch_count_running_time(batch);
    return batch_sync(batch) ? end : BATCH_BROKEN;
}

void batch_cancel(struct batch *batch)
{
    static const char *const signals[] = {"TERM", "KILL"};
    struct tracker tracker = {.batch = batch};
    batch->cancelling = true;
    for (size_t i = 0; i < batch->count; i++) {
        const struct job_attempt *attempt = batch_attempt(batch, &batch->jobs[i]);
        if (batch->jobs[i].state == JOB_WAITING)
            batch->jobs[i].state =
                attempt && attempt->state == ATTEMPT_FAILED ? JOB_FAILED : JOB_CANCELLED;
    }
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        tracker_stop_jobs(&tracker, signals[i]);
        for (double deadline = clock_now() + TIME_TO_STOP;
             clock_now() < deadline && !interrupt_pending();) {
            tracker_step(&tracker);
            if (!tracker_has_hope(&tracker))
                break;
            poller_step(batch->poller, clock_now() + TICK, -1);
        }
    }
    tracker_free(&tracker);
    batch_sync(batch);
}
