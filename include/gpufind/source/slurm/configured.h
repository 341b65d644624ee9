/* The nodes in slurm.conf, for a cluster whose scontrol lists none because it hides partitions. */
#ifndef GPUFIND_SOURCE_SLURM_CONFIGURED_H
#define GPUFIND_SOURCE_SLURM_CONFIGURED_H

#include "gpufind/base/strings.h"

/*
 * Turns slurm.conf's NodeName lines into the records of scontrol show node, with no state and no
 * allocation. Every node is put in `partitions`, or without any in PARTITION_DEFAULT.
 */
char *slurm_configured_nodes(const char *lines, const struct strings *partitions);

#endif
