/* Starts a job once those of --after have succeeded. */
#ifndef GPUFIND_CLI_RUN_AFTER_H
#define GPUFIND_CLI_RUN_AFTER_H

#include "gpufind/cli/run.h"

/* Returns run's exit status. */
int run_after(struct run *run);

#endif
