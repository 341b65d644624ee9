#include "gpufind/fleet/queue.h"

#include "gpufind/fleet/feasible.h"
#include "gpufind/fleet/headroom.h"
#include "gpufind/fleet/judge.h"
#include "gpufind/fleet/share.h"

enum outlook { IF_ALL_ENDED, IF_OURS_ENDED };

static bool would_serve(const struct host *host, const struct request *request,
                        struct device device, enum outlook outlook)
{
    if (!request_could_use(request, host, &device))
        return false;
    if (outlook == IF_ALL_ENDED)
        return feasible_on_device(request, host, &device) && device_uuid(&device) &&
               !device.gpu->faulty && device.gpu->compute_mode != COMPUTE_PROHIBITED;
    const struct claim *claim = host_claim_on(host, device.gpu, device.instance);
    return request_accepts(request, host, &device) ||
           (claim && claim->kind == CLAIM_FOR_JOB && host_claim_is_mine(host, claim));
}

static bool would_fit(const struct host *host, const struct request *request, enum outlook outlook)
{
    long counts[VENDOR_UNKNOWN + 1] = {0};
    for (size_t i = 0; i < host->machine.gpu_count; i++) {
        const struct gpu *gpu = &host->machine.gpus[i];
        for (size_t j = 0; j <= gpu->mig_count; j++) {
            const struct mig_device *instance = j > 0 ? &gpu->mig_devices[j - 1] : NULL;
            counts[gpu_vendor(gpu)] +=
                would_serve(host, request, share_device(request, host, gpu, instance), outlook);
        }
    }
    return MAX(counts[VENDOR_NVIDIA], counts[VENDOR_AMD]) >= request->gpus &&
           headroom_could_suffice(request, host) &&
           (host->rules.max_claim_gpus <= 0 || request->gpus <= host->rules.max_claim_gpus);
}

bool queue_could_ever_fit(const struct snapshot *snapshot, const struct request *request)
{
    for (size_t i = 0; i < snapshot->count; i++) {
        const struct host *host =
            snapshot->hosts[i]->last_seen ? snapshot->hosts[i]->last_seen : snapshot->hosts[i];
        if (would_fit(host, request, IF_ALL_ENDED))
            return true;
    }
    return false;
}

/* Takes the job's host out of `open`, and its devices out of the limits. */
static void keep_host_for(const struct request *request, struct snapshot *open,
                          struct queue_limits *limits)
{
    for (size_t i = 0; i < open->count; i++) {
        if (!judge_host_usable(open->hosts[i]) ||
            !would_fit(open->hosts[i], request, IF_OURS_ENDED))
            continue;
        /* Ranked hosts: the first is nearest to ready, and only gets nearer while it is kept. */
        for (open->count--; i < open->count; i++)
            open->hosts[i] = open->hosts[i + 1];
        if (limits->max_devices + limits->own_devices >= request->gpus)
            limits->max_devices -= request->gpus;
        return;
    }
}

static bool place_within(const struct snapshot *open, const struct request *request,
                         struct queue_limits limits, struct placement *placement)
{
    struct request limited = *request;
    limited.joins_only = limits.max_devices < request->gpus;
    limited.devices_held = limits.my_devices;
    *placement = (struct placement){0};
    return (!limited.joins_only || request_joins(request)) &&
           place_request(open, &limited, placement);
}

bool queue_next(const struct snapshot *snapshot, const struct waiting_job *jobs, size_t count,
                struct queue_limits limits, size_t *position, struct placement *placement)
{
    struct snapshot open = {0};
    for (size_t i = 0; i < snapshot->count; i++)
        *APPEND(open.hosts, open.count) = snapshot->hosts[i];
    const struct request *refused = NULL; /* sweeps repeat one request thousands of times */
    bool found = false;
    for (size_t i = 0; !found && i < count; i++) {
        if (refused && request_equal(refused, jobs[i].request))
            continue;
        struct request leased = *jobs[i].request;
        leased.from = snapshot->time;
        leased.until = snapshot->time + limits.lease_seconds;
        *position = i;
        found = place_within(&open, &leased, limits, placement);
        refused = jobs[i].request;
        if (!found && jobs[i].overtaken >= QUEUE_MAX_OVERTAKES)
            keep_host_for(&leased, &open, &limits);
    }
    free(open.hosts);
    return found;
}
