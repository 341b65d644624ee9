#include "gpufind/job/stored/offer.h"

#include "gpufind/place/keeping.h"
#include "gpufind/place/preference.h"
#include "gpufind/source/sources.h"

static int by_drawback(const void *left, const void *right)
{
    const struct device *a = left;
    const struct device *b = right;
    return a->drawback != b->drawback ? COMPARE(a->drawback, b->drawback)
                                      : preference_by_index(a, b);
}

struct place offer_of_host(const struct host *host, const struct request *request)
{
    struct place place = keeping_wanted(host, request);
    size_t kept = 0;
    for (size_t i = 0; i < place.count; i++)
        if (sources_can_judge_alone(host, place.devices[i].gpu))
            place.devices[kept++] = place.devices[i];
    place.count = kept;
    if ((long)place.count < request->gpus)
        place.count = 0;
    else if (request->gpus > 1) /* such a job is best with one model, and the waiter knows none */
        place_keep_commonest_model(&place, request->gpus);
    sort_items(place.devices, place.count, sizeof *place.devices, by_drawback);
    return place;
}

long offer_count_on(const struct host *host, const struct request *request)
{
    struct place place = offer_of_host(host, request);
    long count = (long)place.count;
    place_free(&place);
    return count;
}

long offer_count_gpus(const struct snapshot *snapshot, const struct request *request)
{
    long count = 0;
    for (size_t i = 0; i < snapshot->count; i++)
        count += offer_count_on(snapshot->hosts[i], request);
    return count;
}

struct strings offer_list_hosts(const struct snapshot *snapshot, const struct request *request)
{
    struct strings hosts = {0};
    for (size_t i = 0; i < snapshot->count; i++)
        if (offer_count_on(snapshot->hosts[i], request) > 0)
            strings_add(&hosts, snapshot->hosts[i]->name);
    return hosts;
}

static const char *obstacle_in_request(const struct request *request)
{
    if (request->nodes > 1)
        return "it needs several hosts";
    if (request->share || request_joins(request))
        return "it shares GPUs";
    if (request->mig)
        return "it needs MIG instances";
    if (request->within)
        return "it runs on a claim";
    if (request->cpus > 0 || request->ram_mib > 0)
        return "it needs idle cores or RAM";
    for (size_t i = 0; i < request->needs.count; i++)
        if (request->needs.items[i].disk_mib > 0)
            return "it needs disk space";
    return NULL;
}

const char *offer_obstacle(const struct snapshot *snapshot, const struct request *request)
{
    if (obstacle_in_request(request))
        return obstacle_in_request(request);
    for (size_t i = 0; i < snapshot->count; i++)
        if (snapshot->hosts[i]->rules.max_claim_gpus > 0)
            return "the lab's max-claim-gpus is counted over all hosts";
    return offer_count_gpus(snapshot, request) > 0 ? NULL : OFFER_NO_JUDGE;
}
