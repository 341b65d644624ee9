/* The free rule under Slurm. */
#ifndef GPUFIND_FLEET_CLUSTER_JUDGE_H
#define GPUFIND_FLEET_CLUSTER_JUDGE_H

#include "gpufind/fleet/cluster.h"

/*
 * Marks the unallocated GPUs on which no job of `login` could start as unavailable, gives each GPU
 * that is not free its reason, and sums up each partition. `name` is the cluster's name in
 * hosts.conf.
 */
void cluster_judge(struct cluster *cluster, const char *name, const char *login);

#endif
