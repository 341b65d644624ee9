/* Drives a batch to its end, or cancels it, a step at a time. */
#ifndef GPUFIND_BATCH_RUNNER_H
#define GPUFIND_BATCH_RUNNER_H

#include "gpufind/batch/dispatch.h"
#include "gpufind/batch/tracker.h"

enum batch_end {
    BATCH_GOES_ON,
    BATCH_FINISHED,
    BATCH_INTERRUPTED,
    BATCH_CANCELLED, /* another gpufind has asked for the journal, to cancel the batch */
    BATCH_STRANDED,  /* jobs wait, and no host answers that could run them */
    BATCH_BROKEN,
};

struct runner {
    struct batch *batch;
    struct dispatcher dispatcher;
    struct tracker tracker;
    enum batch_end end;     /* once decided, the runner only completes the start in progress */
    double outage_deadline; /* when to give up if no host can be read until then */
    size_t signals_sent;    /* while cancelling */
    double signal_deadline;
};

/* Runs the waiting jobs, and follows the open ones. Running jobs are never stopped. */
void runner_start(struct runner *runner, struct batch *batch);
/* Cancels the waiting jobs, and stops the open ones with TERM and then KILL. */
void runner_start_cancelling(struct runner *runner, struct batch *batch);
/*
 * Does all that can be done without waiting. `news` says that the poller had some. Any result but
 * BATCH_GOES_ON is the end, with the journal on disk and nothing left to free.
 */
enum batch_end runner_step(struct runner *runner, bool news, bool interrupted);

#endif
