/* A Slurm cluster. It hangs from the host that stands for it, and each node is a host too. */
#ifndef GPUFIND_FLEET_CLUSTER_H
#define GPUFIND_FLEET_CLUSTER_H

#include "gpufind/fleet/host.h"

struct slurm_node {
    char *cluster;
    struct strings partitions;
    char *state;
    char *reason;
    char *owner;       /* who has the whole node locked, or NULL */
    char *label;       /* the group that has it locked (MCS), or NULL */
    char *reservation; /* an active one that covers it, or NULL */
    bool reserved_for_me;
    long gpus_total, gpus_allocated;
    long cpus_total, cpus_usable, cpus_allocated;
    long memory_total_mib, memory_usable_mib, memory_allocated_mib;
    long power_watts;
    char *obstacle; /* why no job of mine can start there now, or NULL */
};

struct partition {
    char *name;
    char *state;      /* NULL where it was not reported */
    bool whole_nodes; /* it shares no node with other users' jobs */
    bool restricted;  /* to root, or to groups that I am not in */
    bool needs_reservation;
    long pending_gpu_jobs;

    /* Over its GPU nodes. */
    struct strings models;
    long gpus_total, gpus_free, gpus_unknown;
    long cpus_total, cpus_free;
    long memory_total_mib, memory_free_mib;
};

struct cluster_user {
    char *user; /* NULL for what the nodes show and no visible job explains */
    long cpus, memory_mib, gpus;
    long gpus_locked;      /* on nodes that the user holds whole */
    long gpus_locked_idle; /* those of them that the user does not use */
};

struct cluster {
    struct partition *partitions;
    size_t partition_count;
    struct cluster_user *users;
    size_t user_count;
    struct host *nodes;
    size_t node_count;
};

/*
 * The free rule under Slurm: turns unallocated GPUs that cannot be scheduled into unavailable
 * ones, and sums up the partitions. The nodes take the cluster's group and priority.
 */
void cluster_judge(struct host *host);
/* Whether a job of mine in `partition` could start on `node` now. */
bool cluster_node_serves(const struct host *node, const struct partition *partition);

#endif
