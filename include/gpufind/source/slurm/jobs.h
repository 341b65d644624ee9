/* scontrol show job: who holds what, and what waits. */
#ifndef GPUFIND_SOURCE_SLURM_JOBS_H
#define GPUFIND_SOURCE_SLURM_JOBS_H

#include "gpufind/base/lookup.h"
#include "gpufind/fleet/cluster.h"

struct job_source {
    const char *text; /* NULL where the jobs could not be read */
    const char *stamp;
    const struct lookup *left_out; /* nodes outside the chosen partitions */
    bool only_mine;                /* PrivateData hides the other users' jobs */
    bool tracks_gpus;              /* GPUs appear among the trackable resources */
};

/* Fills the cluster's users, and its partitions' pending jobs. Needs its nodes and partitions. */
void slurm_jobs_read(const struct job_source *source, struct cluster *cluster);

#endif
