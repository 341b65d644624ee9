/*
 * Runs a job with the user attached: input, output, signals and the exit status pass through. The
 * relay is the program's main loop while the job runs, so it drives the poller itself.
 */
#ifndef GPUFIND_JOB_RELAY_H
#define GPUFIND_JOB_RELAY_H

#include "gpufind/job/launch.h"
#include "gpufind/poll/poller.h"

/*
 * The job's exit status, or -1, with the reason in `error`, if the job did not start. A signal that
 * could not be passed on leaves a warning in `error`, beside the status.
 */
int relay_run(struct poller *poller, struct launch *launch, const struct job *job,
              bool with_terminal, struct error *error);

#endif
