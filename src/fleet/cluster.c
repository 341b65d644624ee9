#include "gpufind/fleet/cluster.h"

#include "gpufind/base/text.h"

static const struct field node_details_fields[] = {
    {FIELD("cluster", FIELD_TEXT, struct node, cluster), .required = true},
    {FIELD("partitions", FIELD_TEXTS, struct node, partitions)},
    {FIELD("state", FIELD_TEXT, struct node, state)},
    {FIELD("reason", FIELD_TEXT, struct node, reason)},
    {FIELD("owner", FIELD_TEXT, struct node, owner)},
    {FIELD("mcs_label", FIELD_TEXT, struct node, label)},
    {FIELD("reservation", FIELD_TEXT, struct node, reservation)},
    {FIELD("reserved_for_me", FIELD_FLAG, struct node, reserved_for_me)},
    {FIELD("obstacle", FIELD_TEXT, struct node, obstacle)},
    {FIELD("gpus_total", FIELD_NUMBER, struct node, gpus_total)},
    {FIELD("gpus_allocated", FIELD_NUMBER, struct node, gpus_allocated)},
    {FIELD("cpus_total", FIELD_NUMBER, struct node, cpus_total)},
    {FIELD("cpus_usable", FIELD_NUMBER, struct node, cpus_usable)},
    {FIELD("cpus_allocated", FIELD_NUMBER, struct node, cpus_allocated)},
    {FIELD("memory_total_mib", FIELD_NUMBER, struct node, memory_total_mib)},
    {FIELD("memory_usable_mib", FIELD_NUMBER, struct node, memory_usable_mib)},
    {FIELD("memory_allocated_mib", FIELD_NUMBER, struct node, memory_allocated_mib)},
    {FIELD("power_watts", FIELD_NUMBER, struct node, power_watts)},
};
const struct schema node_details_schema = SCHEMA(struct node, node_details_fields);

static const struct field node_fields[] = {
    {FIELD("name", FIELD_TEXT, struct node, name), .required = true},
    {FIELD("address", FIELD_TEXT, struct node, address)},
    {FIELD("gpus", FIELD_RECORDS, struct node, gpus), .schema = &gpu_schema,
     .count_offset = offsetof(struct node, gpu_count)},
    {.key = "slurm", .kind = FIELD_GROUP, .schema = &node_details_schema, .required = true},
};
const struct schema node_schema = SCHEMA(struct node, node_fields);

static const struct field partition_fields[] = {
    {FIELD("name", FIELD_TEXT, struct partition, name), .required = true},
    {FIELD("state", FIELD_TEXT, struct partition, state)},
    {FIELD("whole_nodes", FIELD_FLAG, struct partition, whole_nodes)},
    {FIELD("restricted", FIELD_FLAG, struct partition, restricted)},
    {FIELD("needs_reservation", FIELD_FLAG, struct partition, needs_reservation)},
    {FIELD("models", FIELD_TEXTS, struct partition, models)},
    {FIELD("gpus_total", FIELD_NUMBER, struct partition, gpus_total)},
    {FIELD("gpus_free", FIELD_NUMBER, struct partition, gpus_free)},
    {FIELD("gpus_unknown", FIELD_NUMBER, struct partition, gpus_unknown)},
    {FIELD("cpus_total", FIELD_NUMBER, struct partition, cpus_total)},
    {FIELD("cpus_free", FIELD_NUMBER, struct partition, cpus_free)},
    {FIELD("memory_total_mib", FIELD_NUMBER, struct partition, memory_total_mib)},
    {FIELD("memory_free_mib", FIELD_NUMBER, struct partition, memory_free_mib)},
    {FIELD("pending_gpu_jobs", FIELD_NUMBER, struct partition, pending_gpu_jobs)},
};
static const struct schema partition_schema = SCHEMA(struct partition, partition_fields);

static const struct field user_fields[] = {
    {FIELD("user", FIELD_TEXT, struct cluster_user, user)},
    {FIELD("gpus", FIELD_NUMBER, struct cluster_user, gpus)},
    {FIELD("gpus_locked", FIELD_NUMBER, struct cluster_user, gpus_locked)},
    {FIELD("gpus_locked_idle", FIELD_NUMBER, struct cluster_user, gpus_locked_idle)},
    {FIELD("cpus", FIELD_NUMBER, struct cluster_user, cpus)},
    {FIELD("memory_mib", FIELD_NUMBER, struct cluster_user, memory_mib)},
};
static const struct schema user_schema = SCHEMA(struct cluster_user, user_fields);

static const struct field cluster_fields[] = {
    {FIELD("partitions", FIELD_RECORDS, struct cluster, partitions), .schema = &partition_schema,
     .count_offset = offsetof(struct cluster, partition_count)},
    {FIELD("users", FIELD_RECORDS, struct cluster, users), .schema = &user_schema,
     .count_offset = offsetof(struct cluster, user_count)},
    /* The nodes stay last, because cluster_summary_schema is every field before them. */
    {FIELD("nodes", FIELD_RECORDS, struct cluster, nodes), .schema = &node_schema,
     .count_offset = offsetof(struct cluster, node_count)},
};
const struct schema cluster_schema = SCHEMA(struct cluster, cluster_fields);
const struct schema cluster_summary_schema = {sizeof(struct cluster), cluster_fields,
                                              COUNT_OF(cluster_fields) - 1};

long node_free_gpus(const struct node *node)
{
    long count = 0;
    for (size_t i = 0; i < node->gpu_count; i++)
        count += node->gpus[i].state == GPU_FREE;
    return count;
}

bool partition_is_open(const struct partition *partition)
{
    return (!partition->state || text_equal(partition->state, "UP")) && !partition->restricted;
}

bool partition_admits(const struct partition *partition, const struct node *node)
{
    return partition_is_open(partition) &&
           (!partition->needs_reservation || node->reserved_for_me) &&
           !(partition->whole_nodes && node->cpus_allocated != 0 && !node->owner);
}

bool node_serves(const struct node *node, const struct partition *partition)
{
    return !node->obstacle && partition_admits(partition, node) &&
           strings_contain(&node->partitions, partition->name);
}
