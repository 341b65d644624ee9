#include "gpufind/fleet/host.h"

#include "gpufind/base/text.h"
#include "gpufind/base/utf8.h"
#include "gpufind/fleet/claim.h"
#include "gpufind/fleet/cluster.h"
#include "gpufind/fleet/schema.h"

const char *const gpu_state_names[] = {"unknown", "error",   "unavailable", "mig",
                                       "busy",    "claimed", "free",        NULL};
const char *const compute_mode_names[] = {"default", "exclusive", "prohibited", NULL};
const char *const priority_names[] = {"high", "low", NULL};
const char *const host_source_names[] = {"ssh", "local", "slurm", NULL};
const char *const host_status_names[] = {"pending",     "ok",   "degraded", "timeout",
                                         "unreachable", "auth", "host-key", "no-driver",
                                         "error",       NULL};

struct host *host_new(void)
{
    struct host *host = xcalloc(1, sizeof *host);
    host->rules = RULES_DEFAULT;
    return host;
}

void host_free(struct host *host)
{
    if (host)
        record_clear(&host_schema, host);
    free(host);
}

bool host_was_read(const struct host *host)
{
    return host->status == HOST_OK || host->status == HOST_DEGRADED;
}

bool host_is_coherent(const struct host *host)
{
    for (size_t i = 0; host->cluster && i < host->cluster->node_count; i++) {
        const struct host *node = &host->cluster->nodes[i];
        if (!node->slurm || node->cluster || !host_is_coherent(node))
            return false;
    }
    if (host_was_read(host))
        return !host->last_seen;
    return host->gpu_count == 0 && !host->cluster && !host->slurm &&
           (!host->last_seen || host_is_coherent(host->last_seen));
}

long host_gpu_total(const struct host *host)
{
    long total = (long)host->gpu_count;
    for (size_t i = 0; host->cluster && i < host->cluster->node_count; i++)
        total += (long)host->cluster->nodes[i].gpu_count;
    return total;
}

static char *clean_format(const char *format, va_list arguments)
    __attribute__((format(printf, 1, 0)));
static char *clean_format(const char *format, va_list arguments)
{
    char *text = xvformat(format, arguments);
    alloc_replace(&text, utf8_clean(text));
    return text;
}

void host_fail(struct host *host, enum host_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    alloc_replace(&host->error, clean_format(format, arguments));
    va_end(arguments);
    host->status = status;
    while (host->gpu_count > 0)
        record_clear(&gpu_schema, &host->gpus[--host->gpu_count]);
    while (host->claim_count > 0)
        record_clear(&claim_schema, &host->claims[--host->claim_count]);
    strings_free(&host->warnings);
    if (host->cluster)
        record_clear(&cluster_schema, host->cluster);
    free(host->cluster);
    host->cluster = NULL;
}

void host_warn(struct host *host, const char *format, ...)
{
    enum { MAX_WARNINGS = 32 };
    va_list arguments;
    va_start(arguments, format);
    char *warning = clean_format(format, arguments);
    va_end(arguments);
    if (host->warnings.count < MAX_WARNINGS)
        strings_add_once(&host->warnings, warning);
    free(warning);
}

struct gpu *host_add_gpu(struct host *host, long index)
{
    struct gpu *gpu = APPEND(host->gpus, host->gpu_count);
    gpu->index = index;
    gpu->memory_used_mib = gpu->memory_total_mib = gpu->utilization_percent = UNKNOWN;
    gpu->temperature_celsius = gpu->power_watts = gpu->power_limit_watts = UNKNOWN;
    return gpu;
}

struct process *gpu_add_process(struct gpu *gpu, long pid)
{
    struct process *process = APPEND(gpu->processes, gpu->process_count);
    process->pid = pid;
    process->memory_mib = process->age_seconds = process->gi = process->ci = UNKNOWN;
    return process;
}

struct gpu *host_find_gpu(const struct host *host, long index)
{
    for (size_t i = 0; i < host->gpu_count; i++)
        if (host->gpus[i].index == index)
            return &host->gpus[i];
    return NULL;
}

bool process_computes(const struct process *process)
{
    return !text_equal(process->type, "G");
}

long memory_left(long used_mib, long total_mib)
{
    return used_mib < 0 || total_mib < 0 ? UNKNOWN : MAX(total_mib - used_mib, 0);
}

long figure_sum(long a, long b)
{
    return a < 0 || b < 0 ? UNKNOWN : a + b;
}
