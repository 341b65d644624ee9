#include "gpufind/fleet/load.h"

struct load load_of(const struct host *host)
{
    struct load load = {0};
    long measured = 0;
    for (size_t i = 0; i < host->gpu_count; i++) {
        const struct gpu *gpu = &host->gpus[i];
        if (gpu->memory_used_mib != UNKNOWN && gpu->memory_total_mib != UNKNOWN) {
            load.memory_used_mib += gpu->memory_used_mib;
            load.memory_total_mib += gpu->memory_total_mib;
        }
        if (gpu->utilization_percent != UNKNOWN) {
            load.utilization_percent += gpu->utilization_percent;
            measured++;
        }
    }
    if (load.memory_total_mib == 0)
        load.memory_used_mib = load.memory_total_mib = UNKNOWN;
    load.utilization_percent = measured > 0 ? load.utilization_percent / measured : UNKNOWN;
    return load;
}
