#include "gpufind/fleet/place.h"

#include "gpufind/base/buffer.h"

static int by_index(const void *left, const void *right)
{
    const struct device *a = left;
    const struct device *b = right;
    if (a->gpu != b->gpu || !a->instance)
        return ORDER(a->gpu->index, b->gpu->index);
    return ORDER(a->instance->index, b->instance->index);
}

static int by_merit(const void *left, const void *right)
{
    const struct device *a = left;
    const struct device *b = right;
    if (a->has_work != b->has_work)
        return ORDER(a->has_work, b->has_work);
    if (a->free_mib != b->free_mib)
        return ORDER(b->free_mib, a->free_mib);
    return by_index(a, b);
}

/* Compute instances of one GPU instance have one memory between them, to be promised once. */
static bool memory_is_promised(const struct place *place, const struct device *device)
{
    for (size_t i = 0; device->instance && i < place->count; i++)
        if (place->devices[i].gpu == device->gpu &&
            place->devices[i].instance->gi == device->instance->gi)
            return true;
    return false;
}

static void consider(struct place *place, const struct request *request, struct device device)
{
    if (request_accepts(request, place->host, &device) &&
        !(request->memory_mib > 0 && memory_is_promised(place, &device)))
        *APPEND(place->devices, place->count) = device;
}

struct place place_candidates(const struct host *host, const struct request *request)
{
    struct place place = {.host = host};
    for (size_t i = 0; i < host->gpu_count; i++) {
        const struct gpu *gpu = &host->gpus[i];
        if (!request->mig)
            consider(&place, request, device_of(gpu, NULL));
        for (size_t j = 0; request->mig && j < gpu->mig_count; j++)
            consider(&place, request, device_of(gpu, &gpu->mig_devices[j]));
    }
    sort_items(place.devices, place.count, sizeof *place.devices, by_merit);
    return place;
}

bool place_host_fits(const struct host *host, const struct request *request)
{
    struct place place = place_candidates(host, request);
    bool fits = (long)place.count >= request->gpus;
    place_free(&place);
    return fits;
}

bool place_request(const struct snapshot *snapshot, const struct request *request,
                   struct placement *placement)
{
    *placement = (struct placement){0};
    for (size_t i = 0; i < snapshot->count && (long)placement->count < request->nodes; i++) {
        struct place place = place_candidates(snapshot->hosts[i], request);
        if ((long)place.count < request->gpus) {
            place_free(&place);
            continue;
        }
        place.count = (size_t)request->gpus;
        sort_items(place.devices, place.count, sizeof *place.devices, by_index);
        *APPEND(placement->places, placement->count) = place;
    }
    if ((long)placement->count < request->nodes)
        placement_free(placement);
    return placement->count > 0;
}

bool place_possible(const struct snapshot *snapshot, const struct request *request)
{
    struct placement placement;
    bool possible = place_request(snapshot, request, &placement);
    placement_free(&placement);
    return possible;
}

bool place_is_final(const struct snapshot *snapshot, const struct request *request)
{
    /* A pending host may turn out the best of its priority, but never better than that. */
    struct snapshot ahead = *snapshot;
    for (size_t i = 0; i < snapshot->count && ahead.count == snapshot->count; i++) {
        if (snapshot->hosts[i]->status != HOST_PENDING ||
            snapshot->hosts[i]->source == SOURCE_SLURM)
            continue;
        ahead.count = 0;
        while (snapshot->hosts[ahead.count]->priority < snapshot->hosts[i]->priority)
            ahead.count++;
    }
    return place_possible(&ahead, request);
}

static char *join_devices(const struct place *place, bool by_uuid)
{
    struct buffer list = {0};
    for (size_t i = 0; i < place->count; i++) {
        if (by_uuid || place->devices[i].instance)
            buffer_item(&list, ",", "%s", device_uuid(&place->devices[i]));
        else
            buffer_item(&list, ",", "%ld", place->devices[i].gpu->index);
    }
    return buffer_take(&list);
}

char *place_indices(const struct place *place)
{
    return join_devices(place, false);
}

char *place_visible_devices(const struct place *place)
{
    bool all_known = true;
    for (size_t i = 0; i < place->count; i++)
        all_known = all_known && device_uuid(&place->devices[i]);
    return join_devices(place, all_known);
}

void place_free(struct place *place)
{
    free(place->devices);
    *place = (struct place){0};
}

void placement_free(struct placement *placement)
{
    for (size_t i = 0; i < placement->count; i++)
        place_free(&placement->places[i]);
    free(placement->places);
    *placement = (struct placement){0};
}
