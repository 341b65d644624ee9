#include "gpufind/source/nvidia/models.h"

#include <string.h>

#include "gpufind/base/regex.h"

static long meminfo_mib(const char *meminfo, const char *key)
{
    const char *line = meminfo ? strstr(meminfo, key) : NULL;
    if (!line)
        return UNKNOWN;
    line += strlen(key);
    long kib = units_leading_number(line + strspn(line, " \t"));
    return kib == UNKNOWN ? UNKNOWN : kib / 1024;
}

static void apply_model(struct gpu *gpu, const char *meminfo)
{
    /* The table may have cut the name short, where -L gave none. */
    static struct pattern display_only = {.source = "DGX Di(splay|\\w*\\.\\.\\.)"};
    static struct pattern virtual_gpu = {.source = "-\\d+[ABCQ]$"};
    static struct pattern unified = {.source = "\\b(GB10|Thor|Orin)\\b"};
    if (pattern_match(&display_only, gpu->name, NULL))
        alloc_replace(&gpu->obstacle, xstrdup("it is a display card, not meant for computing"));
    gpu->is_virtual = pattern_match(&virtual_gpu, gpu->name, NULL);
    if (pattern_match(&unified, gpu->name, NULL)) {
        gpu->unified_total_mib = meminfo_mib(meminfo, "MemTotal:");
        gpu->unified_available_mib = meminfo_mib(meminfo, "MemAvailable:");
    }
}

void nvidia_models_apply(const struct sections *output, struct host *host)
{
    /* Drivers before 410 have no such field, and do have CUDA. */
    static struct pattern without_cuda = {
        .source = "(?m)^\\| NVIDIA-SMI .* CUDA (UMD )?Version: *[^\\d\\s]"};
    bool has_cuda = !pattern_match(&without_cuda, sections_find(output, "table"), NULL);
    if (!has_cuda)
        host_warn(host, "its driver has no CUDA, as on a vGPU hypervisor, so no job can start");
    for (size_t i = 0; i < host->machine.gpu_count; i++) {
        struct gpu *gpu = &host->machine.gpus[i];
        apply_model(gpu, sections_find(output, "meminfo"));
        if (!has_cuda)
            alloc_replace(&gpu->obstacle,
                          xstrdup("the host's driver has no CUDA, as on a vGPU hypervisor"));
    }
}
