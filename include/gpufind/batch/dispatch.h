/* Starts a batch's waiting jobs, a plan at a time: lease the GPUs, write the journal, launch. */
#ifndef GPUFIND_BATCH_DISPATCH_H
#define GPUFIND_BATCH_DISPATCH_H

#include "gpufind/batch/batch.h"
#include "gpufind/claim/acquire.h"
#include "gpufind/job/launch.h"

enum dispatch_stage { DISPATCH_IDLE, DISPATCH_LEASING, DISPATCH_LAUNCHING, DISPATCH_WITHDRAWING };

/* Set `batch`, and leave the rest zero. */
struct dispatcher {
    struct batch *batch;
    enum dispatch_stage stage;
    bool screened;   /* the waiting jobs have been checked against the hosts in use */
    bool no_room;    /* the last plan found nothing to start, and nothing has changed since */
    double retry_at; /* a start that failed is not tried again before then */
    struct strings excluded_hosts; /* hosts that would not start a job */
    bool told_overrides;

    /* The start in progress. */
    struct plan plan;
    struct batch_job **waiting; /* the queue that the plan was made from */
    char *host;
    struct label note;
    struct acquire acquire;
    struct launch launch;
    struct changes withdrawal;
};

/*
 * Goes on with the start in progress, and with `may_start` begins the next. `news` says that the
 * hosts or the jobs have changed since the last step.
 */
void dispatcher_step(struct dispatcher *dispatcher, bool may_start, bool news);
/* Only while the dispatcher is idle. */
void dispatcher_free(struct dispatcher *dispatcher);

#endif
