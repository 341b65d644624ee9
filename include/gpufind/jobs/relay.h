/* Runs a job with the user attached: input, output, signals and the exit status pass through. */
#ifndef GPUFIND_JOBS_RELAY_H
#define GPUFIND_JOBS_RELAY_H

#include "gpufind/jobs/launch.h"

/* The job's exit status, or -1, with the reason in `error`, where it did not start. */
int relay_run(struct poller *poller, const struct launch *launch, bool with_terminal,
              struct error *error);

#endif
