/* Drives a batch to its end. */
#ifndef GPUFIND_JOBS_SWEEP_H
#define GPUFIND_JOBS_SWEEP_H

#include "gpufind/jobs/batch.h"

enum sweep_end { SWEEP_FINISHED, SWEEP_INTERRUPTED, SWEEP_CANCELLED, SWEEP_STRANDED, SWEEP_BROKEN };

/* `show_progress` is called several times a second. Running jobs are never stopped. */
enum sweep_end sweep_run(struct batch *batch, void (*show_progress)(const struct batch *batch));
/* Stops the running jobs, first gently, and cancels the waiting ones. */
void sweep_cancel(struct batch *batch);

#endif
