/* scontrol show node. */
#ifndef GPUFIND_SOURCE_SLURM_NODES_H
#define GPUFIND_SOURCE_SLURM_NODES_H

#include "gpufind/base/lookup.h"
#include "gpufind/fleet/cluster.h"

struct node_source {
    const char *text;
    const char *stamp;
    const struct lookup *in_partitions; /* the names that the partitions list */
};

/* False where a node's record is incomplete, as when the output was cut. */
bool slurm_nodes_read(const struct node_source *source, struct cluster *cluster);

#endif
