/* What claim, run and batch have in common. Each function prints its own errors. */
#ifndef GPUFIND_CLI_CLAIMING_H
#define GPUFIND_CLI_CLAIMING_H

#include "gpufind/cli/session.h"
#include "gpufind/job/launch.h"

/* Opens a session whose connections stay open, on hosts, or with --slurm on clusters. */
int claiming_open(struct session *session, struct options *options, double interval);
/* As claiming_open, and reads every host. */
int claiming_open_and_read(struct session *session, struct options *options);
/* Holds the best place, waiting where --wait says so. With --dry-run it only prints the place. */
int claiming_take(struct session *session, const struct claim_spec *spec,
                  struct allocation *allocation);
/* From --chdir and --export. Says so where the job would miss this shell's Python environment. */
int claiming_job_setup(const struct options *options, struct job_setup *setup);
/* Refuses what only Slurm, or only hosts, can do. */
int claiming_check_job_options(const struct options *options);

#endif
