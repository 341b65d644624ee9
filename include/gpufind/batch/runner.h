/* Drives a batch to its end. */
#ifndef GPUFIND_BATCH_RUNNER_H
#define GPUFIND_BATCH_RUNNER_H

#include "gpufind/batch/batch.h"

enum batch_end { BATCH_FINISHED, BATCH_INTERRUPTED, BATCH_CANCELLED, BATCH_STRANDED, BATCH_BROKEN };

/* `show_progress` is called several times a second. Running jobs are never stopped. */
enum batch_end batch_run(struct batch *batch, void (*show_progress)(const struct batch *batch));
/* Stops the running jobs, first gently, and cancels the waiting ones. */
void batch_cancel(struct batch *batch);

#endif
