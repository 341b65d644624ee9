/* Generic resources, in the many spellings that sites and versions use. */
#ifndef GPUFIND_SOURCE_SLURM_GRES_H
#define GPUFIND_SOURCE_SLURM_GRES_H

#include "gpufind/fleet/cluster.h"
#include "gpufind/source/slurm/text.h"

/*
 * Gives `node` its GPUs and MIG slices, each free, busy or unknown by allocation alone, and sets
 * their counts. Needs the node's CPUs and features.
 */
void slurm_gres_read_node(struct slice record, struct node *node);
/* The whole GPUs in a list such as "gpu:a100:2(IDX:0-1),shard:1". */
long slurm_gres_count_gpus(const char *list);

#endif
