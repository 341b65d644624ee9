/* Places a job, and starts it. */
#ifndef GPUFIND_CLI_RUN_START_H
#define GPUFIND_CLI_RUN_START_H

#include "gpufind/cli/run.h"

/* Returns run's exit status. */
int run_start(struct run *run);
/* Tells of a job that goes on without its user. `log` is NULL for one that is still pending. */
void run_print_detached(const struct run *run, struct job_description description, const char *log);

#endif
