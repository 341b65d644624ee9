/* Places a job, and starts it. */
#ifndef GPUFIND_CLI_RUN_START_H
#define GPUFIND_CLI_RUN_START_H

#include "gpufind/cli/run.h"

/* Returns run's exit status. */
int run_start(struct run *run);

#endif
