/* What run and batch do before a job can start. Each function prints its own errors. */
#ifndef GPUFIND_CLI_JOB_START_H
#define GPUFIND_CLI_JOB_START_H

#include "gpufind/cli/session.h"
#include "gpufind/job/executor.h"

/*
 * Makes the setup from --chdir, --export and --slurm-option, after checking the request and those
 * options against the executor. `setup` needs job_setup_free even after a failure.
 */
int job_start_setup(const struct job_options *options, const struct executor *executor,
                    const struct request *request, bool in_batch, struct job_setup *setup);
/*
 * Finds where one job will run: acquires a lease on GPUs, or chooses a scheduler's options. With
 * `dry_run`, the place for a lease is printed instead of acquired, and the assignment stays empty.
 */
int job_start_assign(struct session *session, const struct executor *executor,
                     const struct claim_spec *lease, const struct job_setup *setup, bool dry_run,
                     struct assignment *assignment);

#endif
