/* Chooses the partition of a Slurm cluster for a request. Slurm itself then chooses the nodes. */
#ifndef GPUFIND_FLEET_PARTITION_H
#define GPUFIND_FLEET_PARTITION_H

#include "gpufind/fleet/request.h"
#include "gpufind/fleet/snapshot.h"

/* A choice points into the snapshot that it was made from. */
struct partition_choice {
    const struct host *cluster;
    const struct partition *partition;
    const char *gpu_type;    /* NULL for any type */
    const char *reservation; /* NULL if the job needs no reservation */
};

/* Refuses a request that Slurm cannot express. */
bool partition_check_request(const struct request *request, struct error *error);
/* Of the partitions where the request could start now, the one with the most free GPUs. */
bool partition_choose(const struct snapshot *snapshot, const struct request *request,
                      struct partition_choice *choice);
/* As partition_choose, or else the largest partition that could serve it after a wait. */
bool partition_choose_or_queue(const struct snapshot *snapshot, const struct request *request,
                               struct partition_choice *choice);
/* Whether partition_choose would succeed. */
bool partition_possible(const struct snapshot *snapshot, const struct request *request);
/* Adds the options that make srun or sbatch follow the choice. */
void partition_options(const struct partition_choice *choice, const struct request *request,
                       struct strings *options);

#endif
