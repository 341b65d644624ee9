/* scontrol show partition: who may submit where, and with which limits. */
#ifndef GPUFIND_SOURCE_SLURM_PARTITIONS_H
#define GPUFIND_SOURCE_SLURM_PARTITIONS_H

#include "gpufind/base/lookup.h"
#include "gpufind/fleet/cluster.h"
#include "gpufind/source/slurm/site.h"

/* Fills a partition, which has its name already, from its record. */
void slurm_partition_read(struct slice record, const struct site *site,
                          struct partition *partition);
/*
 * Marks the nodes whose block or leaf switch runs a job, from scontrol show topology. `positions`
 * finds the cluster's nodes by name.
 */
void slurm_topology_read(const char *text, const struct lookup *positions, struct cluster *cluster);

#endif
