/* A Slurm cluster, as its login node describes it. gpufind never logs in to the compute nodes. */
#ifndef GPUFIND_FLEET_CLUSTER_H
#define GPUFIND_FLEET_CLUSTER_H

#include "gpufind/fleet/gpu.h"

struct node {
    char *name;
    char *address;
    char *cluster;    /* the cluster's name in hosts.conf */
    struct gpu *gpus; /* only their model and state are known */
    size_t gpu_count;
    struct strings partitions;
    char *state;
    char *reason;      /* the admin's reason for the state, or NULL */
    char *owner;       /* the user who has locked the whole node, or NULL */
    char *label;       /* the MCS label that has locked the node, or NULL */
    char *reservation; /* an active reservation that covers the node, or NULL */
    bool reserved_for_me;
    long gpus_total, gpus_allocated;
    long cpus_total, cpus_usable, cpus_allocated;
    long memory_total_mib, memory_usable_mib, memory_allocated_mib;
    long power_watts;
    char *obstacle; /* why no job of mine can start on the node now, or NULL */
};

struct partition {
    char *name;
    char *state;      /* NULL if Slurm did not report it */
    bool whole_nodes; /* a job here shares no node with other users' jobs */
    bool restricted;  /* to root, or to groups that I am not in */
    bool needs_reservation;
    long pending_gpu_jobs;

    /* Summed over the partition's GPU nodes. */
    struct strings models;
    long gpus_total, gpus_free, gpus_unknown;
    long cpus_total, cpus_free;
    long memory_total_mib, memory_free_mib;
};

struct cluster_user {
    char *user; /* NULL for what the nodes show as allocated and no visible job explains */
    long cpus, memory_mib, gpus;
    long gpus_locked;      /* on nodes that the user holds whole */
    long gpus_locked_idle; /* the locked GPUs that the user does not use */
};

struct cluster {
    struct partition *partitions;
    size_t partition_count;
    struct cluster_user *users;
    size_t user_count;
    struct node *nodes;
    size_t node_count;
};

extern const struct schema node_schema;
extern const struct schema node_details_schema; /* the "slurm" object within a node */
extern const struct schema cluster_schema;
extern const struct schema cluster_summary_schema; /* a cluster without its nodes */

long node_free_gpus(const struct node *node);
/* Whether a job of mine in `partition` could start on `node` now. */
bool node_serves(const struct node *node, const struct partition *partition);
/* Whether the partition is up, and I may submit to it. */
bool partition_is_open(const struct partition *partition);
/* Whether the partition's own rules let my job onto the node, whatever the node's state. */
bool partition_admits(const struct partition *partition, const struct node *node);

#endif
