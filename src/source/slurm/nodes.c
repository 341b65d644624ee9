/*
 * A node's reason, comment and extra come last in its record and are not escaped, so they can
 * imitate keys, and with a newline whole records. Keys are therefore read only before them, and a
 * record that follows them has to prove itself.
 */
#include "gpufind/source/slurm/nodes.h"

#include <stdint.h>
#include <string.h>

#include "gpufind/base/text.h"
#include "gpufind/base/units.h"
#include "gpufind/base/utf8.h"
#include "gpufind/source/slurm/gres.h"
#include "gpufind/source/slurm/text.h"

static struct slice before_free_text(struct slice record)
{
    static const char *const keys[] = {"Reason=", "Comment=", "Extra="};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const char *found = slice_find(record, keys[i]);
        record.end = found ? found : record.end;
    }
    return record;
}

static char *read_reason(struct slice record, struct slice keys)
{
    if (keys.end == record.end || !text_starts(keys.end, "Reason="))
        return NULL;
    const char *start = keys.end + strlen("Reason=");
    char *reason = utf8_clean_bytes(start, strcspn(start, "[\n"));
    text_trim(reason);
    return reason;
}

static void read_resources(struct slice keys, struct node *node)
{
    node->cpus_total = slurm_number(keys, "CPUTot=");
    node->cpus_allocated = slurm_number(keys, "CPUAlloc=");
    node->threads_per_core = MIN(MAX(slurm_number(keys, "ThreadsPerCore="), 1), INT16_MAX);
    long set_aside =
        MIN(MAX(slurm_number(keys, "CoreSpecCount="), 0), INT16_MAX) * node->threads_per_core;
    node->cpus_usable = slice_find(keys, "CPUEfctv=") ? slurm_number(keys, "CPUEfctv=")
                                                      : memory_left(set_aside, node->cpus_total);
    node->memory_total_mib = slurm_number(keys, "RealMemory=");
    node->memory_usable_mib =
        memory_left(MAX(slurm_number(keys, "MemSpecLimit="), 0), node->memory_total_mib);
    node->memory_allocated_mib = slurm_number(keys, "AllocMem=");
    if (node->memory_allocated_mib == 0 && node->cpus_allocated != 0)
        node->memory_allocated_mib = UNKNOWN; /* this cluster does not track memory */
    long watts = slurm_number(keys, "CurrentWatts=");
    node->power_watts = watts > 0 ? watts : UNKNOWN;
}

static void add_node(struct cluster *cluster, struct slice record, struct slice keys)
{
    struct node *node = APPEND(cluster->nodes, cluster->node_count);
    node->name = slurm_value(keys, "NodeName=");
    node->address = slurm_value(keys, "NodeAddr=");
    node->state = slurm_value(keys, "State=");
    node->reason = read_reason(record, keys);
    node->label = slurm_value(keys, "MCS_label=");
    node->owner = slurm_value(keys, "Owner=");
    if (node->owner)
        node->owner[strcspn(node->owner, "(")] = '\0';
    char *partitions = slurm_value(keys, "Partitions=");
    strings_split(&node->partitions, partitions, ",");
    free(partitions);
    char *features =
        slurm_value(keys, slice_find(keys, "ActiveFeatures=") ? "ActiveFeatures=" : "Features=");
    strings_split(&node->features, features, ",");
    free(features);
    read_resources(keys, node);
    slurm_gres_read_node(keys, node);
}

static bool has_keys(struct slice keys, const char *const *wanted, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!slice_find(keys, wanted[i]))
            return false;
    return true;
}

static bool is_stamped(const struct node_source *source, struct slice keys)
{
    return memmem(keys.start, (size_t)(keys.end - keys.start), source->stamp,
                  strlen(source->stamp));
}

/* A node that never booted shows no time, and so no stamp. */
static bool is_plausible(const struct node_source *source, struct slice keys, const char *name,
                         const struct lookup *stamped)
{
    static const char *const usual[] = {"CoresPerSocket=", "CPUAlloc=", "RealMemory=", "AllocMem=",
                                        "ThreadsPerCore=", "Weight=",   "BootTime="};
    if (!stamped->table)
        return has_keys(keys, usual, COUNT_OF(usual));
    return slice_find(keys, "BootTime=None") && !lookup_find(stamped, name, NULL) &&
           lookup_find(source->in_partitions, name, NULL);
}

static struct lookup find_stamped(const struct node_source *source)
{
    struct lookup stamped = {0};
    struct slice rest = slice_of(source->text);
    for (struct slice record; (record = slice_next_record(&rest, "NodeName=")).start;) {
        char *name = slurm_value(record, "NodeName=");
        if (name && is_stamped(source, before_free_text(record)))
            lookup_add(&stamped, name, 0);
        free(name);
    }
    return stamped;
}

bool slurm_nodes_read(const struct node_source *source, struct cluster *cluster)
{
    static const char *const vital[] = {"CPUTot=", "State="};
    struct lookup stamped = find_stamped(source);
    struct lookup seen = {0};
    struct slice rest = slice_of(source->text);
    bool whole = true;
    bool after_free_text = false;
    for (struct slice record; whole && (record = slice_next_record(&rest, "NodeName=")).start;) {
        struct slice keys = before_free_text(record);
        char *name = slurm_value(keys, "NodeName=");
        bool complete = name && has_keys(keys, vital, COUNT_OF(vital));
        bool proven = complete && (is_stamped(source, keys) || !after_free_text);
        if (proven || (complete && is_plausible(source, keys, name, &stamped))) {
            if (lookup_add(&seen, name, 0))
                add_node(cluster, record, keys);
            after_free_text = keys.end != record.end;
        } else {
            whole = after_free_text;
        }
        free(name);
    }
    lookup_free(&seen);
    lookup_free(&stamped);
    return whole;
}
