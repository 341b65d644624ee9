#include "gpufind/fleet/schema.h"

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
    {FIELD("faulty", FIELD_FLAG, struct gpu, faulty)},
    {FIELD("mig", FIELD_FLAG, struct gpu, mig)},
    {FIELD("processes_unlisted", FIELD_FLAG, struct gpu, processes_unlisted)},
    {FIELD("processes", FIELD_RECORDS, struct gpu, processes), .schema = &process_schema,
     .count_offset = offsetof(struct gpu, process_count)},
    {FIELD("mig_devices", FIELD_RECORDS, struct gpu, mig_devices), .schema = &mig_schema,
     .count_offset = offsetof(struct gpu, mig_count)},
};
const struct schema gpu_schema = SCHEMA(struct gpu, gpu_fields);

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
    {FIELD("free_gpus", FIELD_NUMBER, struct host, free_gpus)},
    {FIELD("free_memory_mib", FIELD_NUMBER, struct host, free_memory_mib)},
    {FIELD("user_memory_mib", FIELD_NUMBER, struct host, user_memory_mib)},
    {FIELD("lost_gpu", FIELD_FLAG, struct host, lost_gpu)},
    {FIELD("mem_threshold_mib", FIELD_NUMBER, struct host, rules.memory_threshold_mib)},
    {FIELD("util_threshold_percent", FIELD_NUMBER, struct host,
           rules.utilization_threshold_percent)},
    {FIELD("allow_degraded", FIELD_FLAG, struct host, rules.allow_degraded)},
    {FIELD("expire_seconds", FIELD_NUMBER, struct host, rules.expire_seconds)},
    {FIELD("gpus", FIELD_RECORDS, struct host, gpus), .schema = &gpu_schema,
     .count_offset = offsetof(struct host, gpu_count)},
    {FIELD("last_seen", FIELD_RECORD, struct host, last_seen), .schema = &host_schema},
};
const struct schema host_schema = SCHEMA(struct host, host_fields);
