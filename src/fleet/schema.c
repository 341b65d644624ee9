#include "gpufind/fleet/schema.h"

#include "gpufind/fleet/claim.h"
#include "gpufind/fleet/cluster.h"
#include "gpufind/fleet/host.h"

static const struct field process_fields[] = {
    {FIELD("pid", FIELD_NUMBER, struct process, pid)},
    {FIELD("type", FIELD_TEXT, struct process, type)},
    {FIELD("user", FIELD_TEXT, struct process, user)},
    {FIELD("name", FIELD_TEXT, struct process, name)},
    {FIELD("memory_mib", FIELD_NUMBER, struct process, memory_mib)},
    {FIELD("age_seconds", FIELD_NUMBER, struct process, age_seconds)},
    {FIELD("gi", FIELD_NUMBER, struct process, gi)},
    {FIELD("ci", FIELD_NUMBER, struct process, ci)},
    {FIELD("desktop", FIELD_FLAG, struct process, desktop)},
};
static const struct schema process_schema = SCHEMA(struct process, process_fields);

static const struct field mig_fields[] = {
    {FIELD("index", FIELD_NUMBER, struct mig_device, index)},
    {FIELD("gi", FIELD_NUMBER, struct mig_device, gi)},
    {FIELD("ci", FIELD_NUMBER, struct mig_device, ci)},
    {FIELD("uuid", FIELD_TEXT, struct mig_device, uuid)},
    {FIELD("profile", FIELD_TEXT, struct mig_device, profile)},
    {FIELD("state", FIELD_CHOICE, struct mig_device, state), .choices = gpu_state_names},
    {FIELD("memory_used_mib", FIELD_NUMBER, struct mig_device, memory_used_mib)},
    {FIELD("memory_total_mib", FIELD_NUMBER, struct mig_device, memory_total_mib)},
};
static const struct schema mig_schema = SCHEMA(struct mig_device, mig_fields);

static const struct field gpu_fields[] = {
    {FIELD("index", FIELD_NUMBER, struct gpu, index), .required = true},
    {FIELD("uuid", FIELD_TEXT, struct gpu, uuid)},
    {FIELD("name", FIELD_TEXT, struct gpu, name)},
    {FIELD("state", FIELD_CHOICE, struct gpu, state), .choices = gpu_state_names, .required = true},
    {FIELD("memory_used_mib", FIELD_NUMBER, struct gpu, memory_used_mib)},
    {FIELD("memory_total_mib", FIELD_NUMBER, struct gpu, memory_total_mib)},
    {FIELD("utilization_percent", FIELD_NUMBER, struct gpu, utilization_percent)},
    {FIELD("temperature_celsius", FIELD_NUMBER, struct gpu, temperature_celsius)},
    {FIELD("power_watts", FIELD_NUMBER, struct gpu, power_watts)},
    {FIELD("power_limit_watts", FIELD_NUMBER, struct gpu, power_limit_watts)},
    {FIELD("compute_mode", FIELD_CHOICE, struct gpu, compute_mode), .choices = compute_mode_names},
    {FIELD("claimed_by", FIELD_TEXT, struct gpu, claimed_by)},
    {FIELD("faulty", FIELD_FLAG, struct gpu, faulty)},
    {FIELD("mig", FIELD_FLAG, struct gpu, mig)},
    {FIELD("processes_unlisted", FIELD_FLAG, struct gpu, processes_unlisted)},
    {FIELD("processes", FIELD_RECORDS, struct gpu, processes), .schema = &process_schema,
     .count_offset = offsetof(struct gpu, process_count)},
    {FIELD("mig_devices", FIELD_RECORDS, struct gpu, mig_devices), .schema = &mig_schema,
     .count_offset = offsetof(struct gpu, mig_count)},
};
const struct schema gpu_schema = SCHEMA(struct gpu, gpu_fields);

static const struct field claim_fields[] = {
    {FIELD("id", FIELD_TEXT, struct claim, id), .required = true},
    {FIELD("user", FIELD_TEXT, struct claim, user), .required = true},
    {FIELD("kind", FIELD_CHOICE, struct claim, kind), .choices = claim_kind_names},
    {FIELD("indices", FIELD_TEXTS, struct claim, indices)},
    {FIELD("uuids", FIELD_TEXTS, struct claim, uuids)},
    {FIELD("start", FIELD_TIME, struct claim, start)},
    {FIELD("end", FIELD_TIME, struct claim, end)},
    {FIELD("note", FIELD_TEXT, struct claim, note)},
    {FIELD("within", FIELD_TEXT, struct claim, within)},
    {FIELD("tentative", FIELD_FLAG, struct claim, tentative)},
    {FIELD("shared", FIELD_FLAG, struct claim, shared)},
    {FIELD("memory_mib", FIELD_NUMBER, struct claim, memory_mib)},
    {FIELD("utilization_percent", FIELD_NUMBER, struct claim, utilization_percent)},
    {FIELD("file", FIELD_TEXT, struct claim, file)},
};
const struct schema claim_schema = SCHEMA(struct claim, claim_fields);

static const struct field node_fields[] = {
    {FIELD("cluster", FIELD_TEXT, struct slurm_node, cluster), .required = true},
    {FIELD("partitions", FIELD_TEXTS, struct slurm_node, partitions)},
    {FIELD("state", FIELD_TEXT, struct slurm_node, state)},
    {FIELD("reason", FIELD_TEXT, struct slurm_node, reason)},
    {FIELD("owner", FIELD_TEXT, struct slurm_node, owner)},
    {FIELD("mcs_label", FIELD_TEXT, struct slurm_node, label)},
    {FIELD("reservation", FIELD_TEXT, struct slurm_node, reservation)},
    {FIELD("reserved_for_me", FIELD_FLAG, struct slurm_node, reserved_for_me)},
    {FIELD("obstacle", FIELD_TEXT, struct slurm_node, obstacle)},
    {FIELD("gpus_total", FIELD_NUMBER, struct slurm_node, gpus_total)},
    {FIELD("gpus_allocated", FIELD_NUMBER, struct slurm_node, gpus_allocated)},
    {FIELD("cpus_total", FIELD_NUMBER, struct slurm_node, cpus_total)},
    {FIELD("cpus_usable", FIELD_NUMBER, struct slurm_node, cpus_usable)},
    {FIELD("cpus_allocated", FIELD_NUMBER, struct slurm_node, cpus_allocated)},
    {FIELD("memory_total_mib", FIELD_NUMBER, struct slurm_node, memory_total_mib)},
    {FIELD("memory_usable_mib", FIELD_NUMBER, struct slurm_node, memory_usable_mib)},
    {FIELD("memory_allocated_mib", FIELD_NUMBER, struct slurm_node, memory_allocated_mib)},
    {FIELD("power_watts", FIELD_NUMBER, struct slurm_node, power_watts)},
};
static const struct schema node_schema = SCHEMA(struct slurm_node, node_fields);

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
    /* Last, because the summary is all that comes before it. */
    {FIELD("nodes", FIELD_RECORDS, struct cluster, nodes), .schema = &host_schema,
     .count_offset = offsetof(struct cluster, node_count)},
};
const struct schema cluster_schema = SCHEMA(struct cluster, cluster_fields);
const struct schema cluster_summary_schema = {sizeof(struct cluster), cluster_fields,
                                              COUNT_OF(cluster_fields) - 1};

static const struct field heading_fields[] = {
    {FIELD("name", FIELD_TEXT, struct host, name), .required = true},
    {FIELD("group", FIELD_TEXT, struct host, group)},
    {FIELD("priority", FIELD_CHOICE, struct host, priority), .choices = priority_names},
    {FIELD("login", FIELD_TEXT, struct host, login)},
    {FIELD("warnings", FIELD_TEXTS, struct host, warnings)},
    {FIELD("updated", FIELD_TIME, struct host, updated)},
    {FIELD("expires", FIELD_TIME, struct host, expires)},
    {FIELD("free_gpus", FIELD_NUMBER, struct host, free_gpus)},
};
const struct schema cluster_heading_schema = SCHEMA(struct host, heading_fields);

static const struct field host_fields[] = {

    {FIELD("name", FIELD_TEXT, struct host, name), .required = true},
    {FIELD("group", FIELD_TEXT, struct host, group)},
    {FIELD("priority", FIELD_CHOICE, struct host, priority), .choices = priority_names},
    {FIELD("source", FIELD_CHOICE, struct host, source), .choices = host_source_names},
    {FIELD("address", FIELD_TEXT, struct host, address)},
    {FIELD("login", FIELD_TEXT, struct host, login)},
    {FIELD("status", FIELD_CHOICE, struct host, status), .choices = host_status_names,
     .required = true},
    {FIELD("error", FIELD_TEXT, struct host, error)},
    {FIELD("warnings", FIELD_TEXTS, struct host, warnings)},
    {FIELD("updated", FIELD_TIME, struct host, updated)},
    {FIELD("expires", FIELD_TIME, struct host, expires)},
    {FIELD("free_gpus", FIELD_NUMBER, struct host, free_gpus)},
    {FIELD("free_memory_mib", FIELD_NUMBER, struct host, free_memory_mib)},
    {FIELD("user_memory_mib", FIELD_NUMBER, struct host, user_memory_mib)},
    {FIELD("lost_gpu", FIELD_FLAG, struct host, lost_gpu)},
    {FIELD("mem_threshold_mib", FIELD_NUMBER, struct host, rules.memory_threshold_mib)},
    {FIELD("util_threshold_percent", FIELD_NUMBER, struct host,
           rules.utilization_threshold_percent)},
    {FIELD("allow_degraded", FIELD_FLAG, struct host, rules.allow_degraded)},
    {FIELD("expire_seconds", FIELD_NUMBER, struct host, rules.expire_seconds)},
    {FIELD("max_claim_gpus", FIELD_NUMBER, struct host, rules.max_claim_gpus)},
    {FIELD("max_claim_seconds", FIELD_NUMBER, struct host, rules.max_claim_seconds)},
    {FIELD("account", FIELD_TEXT, struct host, account)},
    {FIELD("claims", FIELD_RECORDS, struct host, claims), .schema = &claim_schema,
     .count_offset = offsetof(struct host, claim_count)},
    {FIELD("gpus", FIELD_RECORDS, struct host, gpus), .schema = &gpu_schema,
     .count_offset = offsetof(struct host, gpu_count)},
    {FIELD("slurm", FIELD_RECORD, struct host, slurm), .schema = &node_schema},
    {FIELD("cluster", FIELD_RECORD, struct host, cluster), .schema = &cluster_schema},
    {FIELD("last_seen", FIELD_RECORD, struct host, last_seen), .schema = &host_schema},
};
const struct schema host_schema = SCHEMA(struct host, host_fields);
