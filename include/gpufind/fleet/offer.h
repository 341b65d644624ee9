/* Where on a Slurm cluster a request could start now. Slurm does the placing. */
#ifndef GPUFIND_FLEET_OFFER_H
#define GPUFIND_FLEET_OFFER_H

#include "gpufind/fleet/cluster.h"
#include "gpufind/fleet/request.h"
#include "gpufind/fleet/snapshot.h"

struct offer {
    const struct host *cluster;
    const struct partition *partition;
    const char *gpu_type;    /* NULL for any */
    const char *reservation; /* NULL where none is needed */
};

/* The partition with the most free GPUs that has the nodes for it. Memory is not considered. */
bool offer_find(const struct snapshot *snapshot, const struct request *request,
                struct offer *offer);
/* As offer_find, or else the largest partition whose nodes could serve it once they are free. */
bool offer_find_queue(const struct snapshot *snapshot, const struct request *request,
                      struct offer *offer);
/* Whether a host, or a cluster by itself, is known to meet the request's part for one host. */
bool offer_host_suits(const struct host *host, const struct request *request);
/* Whether hosts or a cluster are known to meet the whole request. */
bool offer_anywhere(const struct snapshot *snapshot, const struct request *request);
/* Adds the options for srun or sbatch. */
void offer_options(const struct offer *offer, const struct request *request,
                   struct strings *options);

#endif
