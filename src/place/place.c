#include "gpufind/place/place.h"

#include "gpufind/base/buffer.h"
#include "gpufind/base/text.h"
#include "gpufind/fleet/judge.h"
#include "gpufind/place/headroom.h"
#include "gpufind/place/kept.h"
#include "gpufind/place/preference.h"
#include "gpufind/place/share.h"

static bool has_same_gpu_instance(const struct place *place, const struct device *device)
{
    for (size_t i = 0; device->instance && i < place->count; i++)
        if (place->devices[i].gpu == device->gpu &&
            place->devices[i].instance->gi == device->instance->gi)
            return true;
    return false;
}

static void consider(struct place *place, const struct request *request, struct device device)
{
    /* The compute instances of a GPU instance share its memory, and a process sees one of them. */
    bool one_each = request->memory_mib > 0 || (request->gpus > 1 && !request->named);
    if (!request_accepts(request, place->host, &device) ||
        (one_each && has_same_gpu_instance(place, &device)))
        return;
    device.contention = request_contention(request, place->host, &device);
    *APPEND(place->devices, place->count) = device;
}

struct place place_candidates(const struct host *host, const struct request *request)
{
    struct place place = {.host = host};
    char *shortage = headroom_shortage(request, host);
    for (size_t i = 0; !shortage && i < host->machine.gpu_count; i++) {
        const struct gpu *gpu = &host->machine.gpus[i];
        if (!request->mig || request->within)
            consider(&place, request, share_device(request, host, gpu, NULL));
        for (size_t j = 0; (request->mig || request->within) && j < gpu->mig_count; j++)
            consider(&place, request, share_device(request, host, gpu, &gpu->mig_devices[j]));
    }
    free(shortage);
    sort_items(place.devices, place.count, sizeof *place.devices, preference_of(request));
    return place;
}

typedef bool likeness(const struct device *a, const struct device *b);

static bool has_same_vendor(const struct device *a, const struct device *b)
{
    return gpu_vendor(a->gpu) == gpu_vendor(b->gpu);
}

static void keep_alike(struct place *place, struct device model, likeness *alike)
{
    size_t kept = 0;
    for (size_t i = 0; i < place->count; i++)
        if (alike(&place->devices[i], &model))
            place->devices[kept++] = place->devices[i];
    place->count = kept;
}

/*
 * Going from the best device down, returns the one at which some kind first has `wanted` devices.
 * If none does, returns one of the most numerous kind. `count` is set to how many that kind has.
 */
static struct device find_kind(const struct place *place, size_t wanted, likeness *alike,
                               size_t *count)
{
    struct device found = place->devices[0];
    *count = 1;
    for (size_t i = 1; i < place->count && *count < wanted; i++) {
        size_t so_far = 1;
        for (size_t j = 0; j < i; j++)
            so_far += alike(&place->devices[j], &place->devices[i]);
        if (so_far > *count) {
            *count = so_far;
            found = place->devices[i];
        }
    }
    return found;
}

/* Keeps only the devices that are `alike` to `model`, unless that is NULL. */
static struct place offer_of(const struct host *host, const struct request *request,
                             const struct device *model, likeness *alike)
{
    struct place place = place_candidates(host, request);
    if (model)
        keep_alike(&place, *model, alike);
    if (place.count == 0 || request->gpus == 1)
        return place;
    size_t wanted = (size_t)request->gpus;
    size_t count = 0;
    struct device best = find_kind(&place, wanted, device_is_alike, &count);
    if (count == wanted && (best.contention == 0 || place.devices[wanted - 1].contention > 0))
        keep_alike(&place, best, device_is_alike);
    else
        keep_alike(&place, find_kind(&place, wanted, has_same_vendor, &count), has_same_vendor);
    return place;
}

struct place place_offer(const struct host *host, const struct request *request)
{
    return offer_of(host, request, NULL, NULL);
}

void place_keep_commonest_model(struct place *place, long least)
{
    size_t count = 0;
    struct device model = find_kind(place, SIZE_MAX, device_is_alike, &count);
    if ((long)count >= least)
        keep_alike(place, model, device_is_alike);
}

struct place place_of_claim(const struct host *host, const struct claim *claim)
{
    struct place place = {.host = host};
    for (struct device_cursor at = {0}; machine_next_device(&host->machine, &at);) {
        struct device device = device_of(host, at.gpu, at.instance);
        if (strings_contain(&claim->uuids, device_uuid(&device)) &&
            !judge_is_withheld(host, at.gpu, at.instance))
            *APPEND(place.devices, place.count) = device;
    }
    return place;
}

bool place_host_fits(const struct host *host, const struct request *request)
{
    struct place place = place_offer(host, request);
    bool fits = (long)place.count >= request->gpus;
    place_free(&place);
    return fits;
}

/* The last candidate that the request needs, which is the worst that it must accept. */
static const struct device *last_needed(const struct place *offer, const struct request *request)
{
    return &offer->devices[request->gpus - 1];
}

/* Whether the first `count` devices are all alike. */
static bool is_uniform(const struct place *place, size_t count)
{
    for (size_t i = 1; i < count; i++)
        if (!device_is_alike(&place->devices[0], &place->devices[i]))
            return false;
    return true;
}

/* What speaks against a host's offer, as a number: the higher, the worse, and 0 for nothing. */
static unsigned demerit(const struct place *offer, const struct request *request)
{
    enum {
        MIXED_MODELS = 1 << 2,
        EXHAUSTED_HOST = 1 << 3,
        CONTENDED = 1 << 4,
        ECC_ERRORS = 1 << 5
    };
    const struct device *last = last_needed(offer, request);
    unsigned sum = last->drawback == DRAWBACK_ECC_ERRORS ? ECC_ERRORS : last->drawback;
    if (last->contention > 0)
        sum += CONTENDED;
    if (!is_uniform(offer, (size_t)request->gpus))
        sum += MIXED_MODELS;
    if (!request->ahead && headroom_is_exhausted(offer->host))
        sum += EXHAUSTED_HOST;
    return sum;
}

static struct place choose_devices(const struct place *candidates, const struct request *request)
{
    const struct device *last = last_needed(candidates, request);
    size_t equals = (size_t)request->gpus;
    while (equals < candidates->count &&
           preference_by_risk(&candidates->devices[equals], last) == 0)
        equals++;
    size_t first = preference_by_risk(&candidates->devices[0], last) == 0 ? request->rotation : 0;
    struct place place = {.host = candidates->host};
    for (size_t i = 0; i < (size_t)request->gpus; i++)
        *APPEND(place.devices, place.count) = candidates->devices[(first + i) % equals];
    sort_items(place.devices, place.count, sizeof *place.devices, preference_by_index);
    return place;
}

/* Whether the job is better off at `a` than at `b`, whose host ranks before that of `a`. */
static bool suits_better(const struct place *a, const struct place *b,
                         const struct request *request)
{
    int by_kept = kept_compare(&request->needs, a->host, b->host);
    if (by_kept != 0)
        return by_kept < 0;
    if (a->host->priority != b->host->priority)
        return false;
    if (demerit(a, request) != demerit(b, request))
        return demerit(a, request) < demerit(b, request);
    if (last_needed(a, request)->contention != last_needed(b, request)->contention)
        return last_needed(a, request)->contention < last_needed(b, request)->contention;
    if (request->policy == POLICY_BEST)
        return false;
    if (!request_joins(request))
        return a->count < b->count;
    struct device first = a->devices[request->gpus - 1];
    first.gpu = b->devices[request->gpus - 1].gpu; /* so that indices on different hosts tie */
    first.instance = b->devices[request->gpus - 1].instance;
    return preference_of(request)(&first, &b->devices[request->gpus - 1]) < 0;
}

/* Inserts a host's candidates into `best`, which keeps as many as the request has nodes. */
static void keep_if_among_best(struct placement *best, struct place candidates,
                               const struct request *request)
{
    *APPEND(best->places, best->count) = candidates;
    for (size_t i = best->count - 1;
         i > 0 && suits_better(&candidates, &best->places[i - 1], request); i--) {
        best->places[i] = best->places[i - 1];
        best->places[i - 1] = candidates;
    }
    if ((long)best->count > request->nodes)
        place_free(&best->places[--best->count]);
}

static bool cannot_be_bettered(const struct placement *best, const struct request *request)
{
    return request->policy == POLICY_BEST && !kept_is_wanted(&request->needs) && best->count > 0 &&
           (long)best->count == request->nodes &&
           demerit(&best->places[best->count - 1], request) == 0;
}

static bool place_on(const struct device *model, likeness *alike, const struct snapshot *snapshot,
                     const struct request *request, struct placement *placement)
{
    *placement = (struct placement){0};
    struct placement best = {0};
    for (size_t i = 0; i < snapshot->count && !cannot_be_bettered(&best, request); i++) {
        struct place candidates = offer_of(snapshot->hosts[i], request, model, alike);
        if (candidates.count > 0 && (long)candidates.count >= request->gpus)
            keep_if_among_best(&best, candidates, request);
        else
            place_free(&candidates);
    }
    for (size_t i = 0; (long)best.count == request->nodes && i < best.count; i++)
        *APPEND(placement->places, placement->count) = choose_devices(&best.places[i], request);
    placement_free(&best);
    return placement->count > 0;
}

static enum priority worst_priority(const struct placement *placement)
{
    return placement->places[placement->count - 1].host->priority;
}

/* One device of each kind that the request could have, the best hosts' first. */
static struct place list_kinds(const struct snapshot *snapshot, const struct request *request,
                               likeness *alike)
{
    struct place kinds = {0};
    for (size_t i = 0; i < snapshot->count; i++) {
        struct place candidates = place_candidates(snapshot->hosts[i], request);
        for (size_t j = 0; j < candidates.count; j++) {
            bool known = false;
            for (size_t k = 0; !known && k < kinds.count; k++)
                known = alike(&kinds.devices[k], &candidates.devices[j]);
            if (!known)
                *APPEND(kinds.devices, kinds.count) = candidates.devices[j];
        }
        place_free(&candidates);
    }
    return kinds;
}

/* Rank 0 is the one that reads a checkpoint, so its kept folders come before the priority. */
static bool has_better_hosts(const struct placement *a, const struct placement *b,
                             const struct request *request)
{
    int by_kept = kept_compare(&request->needs, a->places[0].host, b->places[0].host);
    return by_kept != 0 ? by_kept < 0 : worst_priority(a) < worst_priority(b);
}

/* Replaces the placement if better hosts with one kind of device meet the request. */
static void improve(struct placement *placement, const struct snapshot *snapshot,
                    const struct request *request, likeness *alike)
{
    struct place kinds = list_kinds(snapshot, request, alike);
    for (size_t i = 0; i < kinds.count; i++) {
        if (placement->count > 0 && worst_priority(placement) == PRIORITY_HIGH &&
            !kept_is_wanted(&request->needs))
            break;
        struct placement other;
        if (place_on(&kinds.devices[i], alike, snapshot, request, &other) &&
            (placement->count == 0 || has_better_hosts(&other, placement, request))) {
            placement_free(placement);
            *placement = other;
        } else {
            placement_free(&other);
        }
    }
    place_free(&kinds);
}

bool place_request(const struct snapshot *snapshot, const struct request *request,
                   struct placement *placement)
{
    if (request->nodes == 1)
        return place_on(NULL, NULL, snapshot, request, placement);
    /* One program runs on all the hosts, so they need one vendor, and are best with one model. */
    *placement = (struct placement){0};
    improve(placement, snapshot, request, device_is_alike);
    improve(placement, snapshot, request, has_same_vendor);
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
        if (snapshot->hosts[i]->status != HOST_PENDING || host_is_cluster(snapshot->hosts[i]))
            continue;
        if (kept_is_wanted(&request->needs)) /* it may have the latest of those */
            return false;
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
    return buffer_detach(&list);
}

char *place_indices(const struct place *place)
{
    return join_devices(place, false);
}

char *place_labels(const struct place *place)
{
    if (place->count > 0 && place->devices[0].instance)
        return place_indices(place);
    struct buffer list = {0};
    for (size_t i = 0; i < place->count; i++)
        buffer_item(&list, ",", "%s", device_label(place->host, &place->devices[i]).text);
    return buffer_detach(&list);
}

bool place_has_uuids(const struct place *place)
{
    for (size_t i = 0; i < place->count; i++)
        if (!device_uuid(&place->devices[i]))
            return false;
    return true;
}

char *place_uuids(const struct place *place)
{
    return join_devices(place, place_has_uuids(place));
}

const struct place *placement_find(const struct placement *placement, const char *host)
{
    for (size_t i = 0; i < placement->count; i++)
        if (text_equal(placement->places[i].host->name, host))
            return &placement->places[i];
    return NULL;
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
