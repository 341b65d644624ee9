#include "gpufind/fleet/request.h"

#include "gpufind/base/buffer.h"
#include "gpufind/base/text.h"
#include "gpufind/fleet/activity.h"
#include "gpufind/fleet/judge.h"

struct device device_of(const struct host *host, const struct gpu *gpu,
                        const struct mig_device *instance)
{
    struct device device = {
        .gpu = gpu,
        .instance = instance,
        .free_mib = instance ? memory_left(instance->memory_used_mib, instance->memory_total_mib)
                             : gpu_free_memory(gpu),
        .drawback = gpu->display_active ? DRAWBACK_DISPLAY : DRAWBACK_NONE,
        .load_percent = MAX(gpu->utilization_percent, 0),
        .has_work = activity_has_work(gpu, instance),
    };
    if (judge_ecc_errors(gpu, instance) > 0)
        device.drawback = DRAWBACK_ECC_ERRORS;
    device.has_others_work = device.has_work;
    for (size_t i = 0; i < host->machine.claim_count; i++)
        device.is_booked =
            device.is_booked || (!host_claim_holds(host, &host->machine.claims[i]) &&
                                 claim_covers(&host->machine.claims[i], gpu, instance));
    return device;
}

const char *device_uuid(const struct device *device)
{
    return device->instance ? device->instance->uuid : device->gpu->uuid;
}

enum gpu_state device_state(const struct device *device)
{
    return device->instance ? device->instance->state : device->gpu->state;
}

const char *device_reason(const struct device *device)
{
    return device->instance ? device->instance->reason : device->gpu->reason;
}

struct label device_index(const struct device *device)
{
    return device->instance ? units_label("%ld.%ld", device->gpu->index, device->instance->index)
                            : units_number(device->gpu->index, "");
}

struct label device_label(const struct host *host, const struct device *device)
{
    return device->instance ? device_index(device) : machine_gpu_label(&host->machine, device->gpu);
}

enum vendor request_vendor(const struct request *request, const struct host *host)
{
    if (request->vendor != VENDOR_UNKNOWN)
        return request->vendor;
    return request->model ? VENDOR_ANY : host->rules.vendor;
}

bool request_joins(const struct request *request)
{
    bool declares_memory = request->memory_mib > 0;
    return (request->policy == POLICY_PACK && declares_memory) ||
           (request->policy == POLICY_SPREAD &&
            (declares_memory || request->utilization_percent > 0));
}

bool request_could_use(const struct request *request, const struct device *device)
{
    const struct mig_device *instance = device->instance;
    if (request->mig != (instance != NULL) || (!instance && device->gpu->mig))
        return false;
    if (request->named && !strings_contain(request->named, device_index(device).text) &&
        !strings_contain(request->named, device_uuid(device)))
        return false;
    if (request->memory_mib >
        MAX(instance ? instance->memory_total_mib : gpu_total_memory(device->gpu), 0))
        return false;
    return !request->model || regex_matches(request->model, device->gpu->name) ||
           (instance && regex_matches(request->model, instance->profile));
}

static bool others_work_on(const struct host *host, const struct gpu *gpu)
{
    for (size_t i = 0; i < gpu->process_count; i++)
        if (!gpu->processes[i].desktop && gpu->processes[i].user &&
            !text_equal(gpu->processes[i].user, host->login))
            return true;
    return false;
}

/* Claims are weighed apart from the state. */
static bool state_suits(const struct request *request, const struct host *host,
                        const struct device *device)
{
    enum gpu_state state = device_state(device);
    bool idle = state == GPU_FREE || state == GPU_CLAIMED;
    if (!idle && state != GPU_BUSY)
        return false;
    if (request->ahead || (request->named && (idle || !others_work_on(host, device->gpu))))
        return true;
    if (activity_holds_exclusively(device->gpu) ||
        (device->gpu->compute_mode == COMPUTE_EXCLUSIVE && device->shared_jobs > 0))
        return false;
    if (request->share)
        return !judge_is_wedged(host, device->gpu);
    if (device->shared_jobs > 0)
        return !device->has_others_work;
    return idle && !(request->strict && device->has_work);
}

const struct claim *request_blocker(const struct request *request, const struct host *host,
                                    const struct device *device)
{
    for (size_t i = 0; i < host->machine.claim_count; i++) {
        const struct claim *claim = &host->machine.claims[i];
        bool in_the_way =
            (!request->ahead && host_claim_holds(host, claim)) ||
            (request->until > 0 && claim_overlaps(claim, request->from, request->until));
        bool welcome = host_claim_is_mine(host, claim) &&
                       (request->named ? claim->kind == CLAIM_FOR_JOB
                                       : claim->shared && request_joins(request));
        if (in_the_way && !welcome && !text_equal(claim->file, request->own_file) &&
            claim_covers(claim, device->gpu, device->instance))
            return claim;
    }
    return NULL;
}

/* A job that declares no utilisation is taken to work as hard as those that it would join. */
static bool load_allows(const struct request *request, const struct device *device)
{
    long tenants = device->shared_jobs + device->has_others_work;
    if (!request_joins(request) || tenants == 0)
        return true;
    long own = request->utilization_percent > 0 ? request->utilization_percent
                                                : device->load_percent / tenants;
    return (double)(device->load_percent + own) * request->alpha <= 100 + 1e-9;
}

bool request_accepts(const struct request *request, const struct host *host,
                     const struct device *device)
{
    /* CUDA selects an instance, and a claim names any device, by its UUID alone. */
    if (!judge_host_usable(host) ||
        ((device->instance || request->until > 0) && !device_uuid(device)))
        return false;
    long cap = request->policy == POLICY_BEST ? 0 : host->rules.max_claim_gpus;
    if ((request->joins_only || (cap > 0 && request->devices_held + request->gpus > cap)) &&
        device->shared_jobs == 0)
        return false;
    return request_could_use(request, device) && state_suits(request, host, device) &&
           !request_blocker(request, host, device) &&
           (request->memory_mib == 0 || request->ahead ||
            device->free_mib >= request->memory_mib) &&
           load_allows(request, device);
}

bool request_equal(const struct request *a, const struct request *b)
{
    return a->gpus == b->gpus && a->nodes == b->nodes && a->memory_mib == b->memory_mib &&
           a->share == b->share && a->strict == b->strict && a->mig == b->mig &&
           a->utilization_percent == b->utilization_percent &&
           text_equal(regex_source(a->model), regex_source(b->model));
}

char *request_describe(const struct request *request)
{
    struct buffer text = {0};
    buffer_format(&text, "%ld %s%s", request->gpus, request->mig ? "MIG instance" : "GPU",
                  text_plural(request->gpus));
    if (request->model)
        buffer_format(&text, " matching '%s'", regex_source(request->model));
    if (request->memory_mib > 0)
        buffer_format(&text, " with %s free", units_size(request->memory_mib).text);
    if (request->nodes > 1)
        buffer_format(&text, " on each of %ld hosts", request->nodes);
    return buffer_detach(&text);
}
