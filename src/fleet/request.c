#include "gpufind/fleet/request.h"

#include "gpufind/base/buffer.h"
#include "gpufind/base/text.h"
#include "gpufind/fleet/judge.h"

struct device device_of(const struct gpu *gpu, const struct mig_device *instance)
{
    return (struct device){
        .gpu = gpu,
        .instance = instance,
        .free_mib = instance ? memory_left(instance->memory_used_mib, instance->memory_total_mib)
                             : memory_left(gpu->memory_used_mib, gpu->memory_total_mib),
        .has_work = judge_has_work(gpu, instance),
    };
}

const char *device_uuid(const struct device *device)
{
    return device->instance ? device->instance->uuid : device->gpu->uuid;
}

static bool model_matches(const struct request *request, const struct device *device)
{
    return !request->model || regex_matches(request->model, device->gpu->name) ||
           (device->instance && regex_matches(request->model, device->instance->profile));
}

static bool state_suits(const struct request *request, const struct device *device)
{
    enum gpu_state state = device->instance ? device->instance->state : device->gpu->state;
    if (request->strict && device->has_work)
        return false;
    return state == GPU_FREE ||
           (state == GPU_BUSY && request->share && !judge_is_taken_exclusively(device->gpu));
}

bool request_accepts(const struct request *request, const struct host *host,
                     const struct device *device)
{
    /* CUDA can select an instance by its UUID alone. */
    if (!judge_host_usable(host) || (device->instance && !device->instance->uuid))
        return false;
    return state_suits(request, device) && model_matches(request, device) &&
           (request->memory_mib == 0 || device->free_mib >= request->memory_mib);
}

char *request_describe(const struct request *request)
{
    struct buffer text = {0};
    buffer_format(&text, "%ld %s%s", request->gpus, request->mig ? "MIG instance" : "GPU",
                  text_plural(request->gpus));
    if (request->model)
        buffer_format(&text, " matching '%s'", request->model_text);
    if (request->memory_mib > 0)
        buffer_format(&text, " with %s free", units_size(request->memory_mib).text);
    if (request->nodes > 1)
        buffer_format(&text, " on each of %ld hosts", request->nodes);
    return buffer_take(&text);
}
