/*
 * Runs a job with the user attached: input, output, signals and the exit status pass through. The
 * relay is the program's main loop while the job runs, so it does its own waiting.
 */
#ifndef GPUFIND_JOB_ATTACH_RELAY_H
#define GPUFIND_JOB_ATTACH_RELAY_H

#include "gpufind/job/attach/attachment.h"

/* Runs the staged wrapper of a job's only rank. */
struct relay_result relay_run(struct session *session, const struct rank *rank);

#endif
