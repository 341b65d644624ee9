/* What run and batch do before a job can start. Each function prints its own errors. */
#ifndef GPUFIND_CLI_JOB_START_H
#define GPUFIND_CLI_JOB_START_H

#include "gpufind/cli/session.h"
#include "gpufind/job/executor.h"

/*
 * Makes the setup from the job options, after checking the request and those
 * options against the executor. `setup` needs job_setup_free even after a failure.
 */
int job_start_setup(const struct job_options *options, const struct executor *executor,
                    const struct request *request, bool in_batch, struct job_setup *setup);

#endif
