#include "gpufind/source/nvidia/indices.h"

#include "gpufind/base/text.h"

/* An MPS client's indices count only the GPUs that the control daemon was given. */
static bool runs_mps(const struct gpu *gpu)
{
    for (size_t i = 0; i < gpu->process_count; i++)
        if (text_has(gpu->processes[i].type, "M") || text_has(gpu->processes[i].name, "mps-server"))
            return true;
    return false;
}

/* CUDA leaves out a GPU that it cannot use, and those after it move up. */
static bool may_be_skipped(const struct gpu *gpu)
{
    return gpu->mig || gpu->faulty || gpu->obstacle;
}

bool nvidia_indices_are_cudas(const struct machine *machine)
{
    long count = 0;
    for (size_t i = 0; i < machine->gpu_count; i++) {
        const struct gpu *gpu = &machine->gpus[i];
        if (gpu_vendor(gpu) == VENDOR_NVIDIA &&
            (gpu->index != count++ || may_be_skipped(gpu) || runs_mps(gpu)))
            return false;
    }
    return !machine->lost_gpu;
}
