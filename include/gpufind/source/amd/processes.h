/* The processes that KFD lists. Desktops and Vulkan programs are not among them. */
#ifndef GPUFIND_SOURCE_AMD_PROCESSES_H
#define GPUFIND_SOURCE_AMD_PROCESSES_H

#include "gpufind/fleet/gpu.h"
#include "gpufind/source/amd/nodes.h"

/* Gives gpus[i] each process that has memory or a queue on nodes->items[i]. */
void amd_processes_read(const char *text, const struct amd_nodes *nodes, struct gpu *gpus);

#endif
