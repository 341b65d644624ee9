/*
 * The nodes of KFD, which is amdgpu's interface for computing. A GPU node is a card, or one
 * partition of a card.
 */
#ifndef GPUFIND_SOURCE_AMD_NODES_H
#define GPUFIND_SOURCE_AMD_NODES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "gpufind/base/units.h"

/* Each figure is in the kernel's unit, and may be UNKNOWN. */
struct amd_node {
    long number;
    /* From KFD. */
    long gpu_id, simd_count, gfx_version, device_id, domain, location_id;
    long bank_bytes;      /* the node's own memory */
    long bank_used_bytes; /* of the whole card */
    uint64_t unique_id;   /* 0 if there is none */
    /* From the script. Each `denied` is 0 or 1, or UNKNOWN if the device file is missing. */
    long discrete, render_denied, kfd_denied;
    /* From the card's DRM folder, which only its first partition has. */
    long vram_total_bytes, vram_used_bytes, busy_percent;
    long edge_millidegrees, junction_millidegrees;
    long average_microwatts, input_microwatts, cap_microwatts;
    struct label product_name, partition_mode, runtime_status;
    bool drives_display;
};

struct amd_nodes {
    struct amd_node *items;
    size_t count;
};

/* The GPU nodes among the lines "NODE/FILE:TEXT", in the order in which HIP counts them. */
struct amd_nodes amd_nodes_parse(const char *text);
/* The node that has the figures of the whole card: its first partition, or else `node` itself. */
const struct amd_node *amd_nodes_card(const struct amd_nodes *nodes, const struct amd_node *node);
bool amd_nodes_is_partition(const struct amd_nodes *nodes, const struct amd_node *node);
/*
 * The runtime's UUID. Where that is zero or shared, a digest of `machine`, which is any text that
 * identifies the machine, and of the node's PCI address and partition.
 */
char *amd_nodes_uuid(const struct amd_nodes *nodes, const struct amd_node *node,
                     const char *machine);

#endif
