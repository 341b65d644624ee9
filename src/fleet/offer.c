#include "gpufind/fleet/offer.h"

#include "gpufind/base/text.h"
#include "gpufind/fleet/place.h"

struct search {
    const struct request *request;
    bool queueing; /* taken GPUs count too */
};

static bool node_fits(const struct search *search, const struct offer *offer,
                      const struct host *node)
{
    const struct slurm_node *facts = node->slurm;
    bool same_reservation = facts->reservation == offer->reservation ||
                            text_equal(facts->reservation, offer->reservation);
    if (search->queueing ? !strings_contain(&facts->partitions, offer->partition->name)
                         : !(same_reservation && cluster_node_serves(node, offer->partition)))
        return false;
    long count = 0;
    for (size_t i = 0; i < node->gpu_count; i++)
        count += (search->queueing || node->gpus[i].state == GPU_FREE) &&
                 (!offer->gpu_type || text_equal(node->gpus[i].name, offer->gpu_type));
    return count >= search->request->gpus;
}

static bool has_nodes(const struct search *search, const struct offer *offer)
{
    const struct cluster *cluster = offer->cluster->cluster;
    long fitting = 0;
    for (size_t i = 0; i < cluster->node_count && fitting < search->request->nodes; i++)
        fitting += node_fits(search, offer, &cluster->nodes[i]);
    return fitting == search->request->nodes;
}

/* One job gets one type of GPU, so a model is tried as each type that it matches. */
static bool choose_type(const struct search *search, struct offer *offer)
{
    const struct strings *models = &offer->partition->models;
    offer->gpu_type = NULL;
    if (!search->request->model)
        return has_nodes(search, offer);
    for (size_t i = 0; i < models->count; i++) {
        offer->gpu_type = models->items[i];
        if (regex_matches(search->request->model, offer->gpu_type) && has_nodes(search, offer))
            return true;
    }
    return false;
}

static bool choose_reservation(const struct search *search, struct offer *offer)
{
    const struct cluster *cluster = offer->cluster->cluster;
    bool found = choose_type(search, offer);
    for (size_t i = 0; !found && !search->queueing && i < cluster->node_count; i++) {
        const struct slurm_node *node = cluster->nodes[i].slurm;
        if (node->reserved_for_me && !text_equal(node->reservation, offer->reservation)) {
            offer->reservation = node->reservation;
            found = choose_type(search, offer);
        }
    }
    return found;
}

static long merit(const struct search *search, const struct partition *partition)
{
    if (partition->restricted || (partition->state && !text_equal(partition->state, "UP")))
        return 0;
    return search->queueing ? partition->gpus_total : partition->gpus_free;
}

static bool find(const struct search *search, const struct snapshot *snapshot, struct offer *best)
{
    *best = (struct offer){0};
    for (size_t i = 0; !best->cluster && i < snapshot->count; i++) {
        const struct cluster *cluster = snapshot->hosts[i]->cluster;
        for (size_t j = 0; cluster && j < cluster->partition_count; j++) {
            struct offer offer = {.cluster = snapshot->hosts[i],
                                  .partition = &cluster->partitions[j]};
            if (merit(search, offer.partition) >
                    (best->cluster ? merit(search, best->partition) : 0) &&
                choose_reservation(search, &offer))
                *best = offer;
        }
    }
    return best->cluster != NULL;
}

bool offer_find(const struct snapshot *snapshot, const struct request *request, struct offer *offer)
{
    return find(&(struct search){.request = request}, snapshot, offer);
}

bool offer_find_queue(const struct snapshot *snapshot, const struct request *request,
                      struct offer *offer)
{
    return offer_find(snapshot, request, offer) ||
           find(&(struct search){.request = request, .queueing = true}, snapshot, offer);
}

static bool cluster_known_to_fit(const struct snapshot *snapshot, const struct request *request)
{
    return request->memory_mib == 0 && !request->mig &&
           offer_find(snapshot, request, &(struct offer){0});
}

bool offer_host_suits(const struct host *host, const struct request *request)
{
    struct snapshot alone = {.hosts = (struct host **)&host, .count = 1};
    return host->cluster ? cluster_known_to_fit(&alone, request) : place_host_fits(host, request);
}

bool offer_anywhere(const struct snapshot *snapshot, const struct request *request)
{
    return place_possible(snapshot, request) || cluster_known_to_fit(snapshot, request);
}

void offer_options(const struct offer *offer, const struct request *request,
                   struct strings *options)
{
    strings_adopt(options, xformat("--partition=%s", offer->partition->name));
    strings_adopt(options, xformat("--gres=gpu:%s%s%ld", text_or(offer->gpu_type, ""),
                                   offer->gpu_type ? ":" : "", request->gpus));
    if (request->nodes > 1)
        strings_adopt(options, xformat("--nodes=%ld", request->nodes));
    if (offer->reservation)
        strings_adopt(options, xformat("--reservation=%s", offer->reservation));
}
