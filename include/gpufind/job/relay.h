/* Runs a job with the user attached: input, output, signals and the exit status pass through. */
#ifndef GPUFIND_JOB_RELAY_H
#define GPUFIND_JOB_RELAY_H

#include "gpufind/job/launch.h"

/* The job's exit status, or -1, with the reason in `error`, where it did not start. */
int relay_run(struct poller *poller, const struct launch *launch, bool with_terminal,
              struct error *error);

#endif
