/* Where on a Slurm cluster a request could start now. Slurm does the placing. */
#ifndef GPUFIND_FLEET_PARTITION_H
#define GPUFIND_FLEET_PARTITION_H

#include "gpufind/fleet/cluster.h"
#include "gpufind/fleet/request.h"
#include "gpufind/fleet/snapshot.h"

struct partition_choice {
    const struct host *cluster;
    const struct partition *partition;
    const char *gpu_type;    /* NULL for any */
    const char *reservation; /* NULL where none is needed */
};

/* The partition with the most free GPUs that has the nodes for it. Memory is not considered. */
bool partition_choose(const struct snapshot *snapshot, const struct request *request,
                      struct partition_choice *choice);
/* As partition_choose, or else the largest partition whose nodes could serve it once they are free.
 */
bool partition_choose_or_queue(const struct snapshot *snapshot, const struct request *request,
                               struct partition_choice *choice);
/* Whether a host, or a cluster by itself, is known to meet the request's part for one host. */
bool match_host(const struct host *host, const struct request *request);
/* Whether hosts or a cluster are known to meet the whole request. */
bool match_anywhere(const struct snapshot *snapshot, const struct request *request);
/* Adds the options for srun or sbatch. */
void partition_options(const struct partition_choice *choice, const struct request *request,
                       struct strings *options);

#endif
