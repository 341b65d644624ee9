/* Runs jobs through Slurm: a single job with srun, and a batch's jobs as arrays with sbatch. */
#ifndef GPUFIND_JOB_SLURM_EXECUTOR_H
#define GPUFIND_JOB_SLURM_EXECUTOR_H

#include "gpufind/job/executor.h"

extern const struct executor slurm_executor;

#endif
