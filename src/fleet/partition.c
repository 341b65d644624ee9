#include "gpufind/fleet/partition.h"

#include "gpufind/base/text.h"

struct search {
    const struct request *request;
    bool queueing; /* taken GPUs count too */
};

static bool node_fits(const struct search *search, const struct partition_choice *choice,
                      const struct node *node)
{
    bool same_reservation = node->reservation == choice->reservation ||
                            text_equal(node->reservation, choice->reservation);
    if (search->queueing ? !strings_contain(&node->partitions, choice->partition->name)
                         : !(same_reservation && node_serves(node, choice->partition)))
        return false;
    long count = 0;
    for (size_t i = 0; i < node->gpu_count; i++)
        count += (search->queueing || node->gpus[i].state == GPU_FREE) &&
                 (!choice->gpu_type || text_equal(node->gpus[i].name, choice->gpu_type));
    return count >= search->request->gpus;
}

static bool has_nodes(const struct search *search, const struct partition_choice *choice)
{
    const struct cluster *cluster = choice->cluster->cluster;
    long fitting = 0;
    for (size_t i = 0; i < cluster->node_count && fitting < search->request->nodes; i++)
        fitting += node_fits(search, choice, &cluster->nodes[i]);
    return fitting == search->request->nodes;
}

/* A job gets one type of GPU, so each type that matches --model is tried in turn. */
static bool choose_type(const struct search *search, struct partition_choice *choice)
{
    const struct strings *models = &choice->partition->models;
    choice->gpu_type = NULL;
    if (!search->request->model)
        return has_nodes(search, choice);
    for (size_t i = 0; i < models->count; i++) {
        choice->gpu_type = models->items[i];
        if (regex_matches(search->request->model, choice->gpu_type) && has_nodes(search, choice))
            return true;
    }
    return false;
}

static bool choose_reservation(const struct search *search, struct partition_choice *choice)
{
    const struct cluster *cluster = choice->cluster->cluster;
    bool found = choose_type(search, choice);
    for (size_t i = 0; !found && !search->queueing && i < cluster->node_count; i++) {
        const struct node *node = &cluster->nodes[i];
        if (node->reserved_for_me && !text_equal(node->reservation, choice->reservation)) {
            choice->reservation = node->reservation;
            found = choose_type(search, choice);
        }
    }
    return found;
}

static long merit(const struct search *search, const struct partition *partition)
{
    if (!partition_is_open(partition))
        return 0;
    return search->queueing ? partition->gpus_total : partition->gpus_free;
}

static bool find(const struct search *search, const struct snapshot *snapshot,
                 struct partition_choice *best)
{
    *best = (struct partition_choice){0};
    for (size_t i = 0; !best->cluster && i < snapshot->count; i++) {
        const struct cluster *cluster = snapshot->hosts[i]->cluster;
        for (size_t j = 0; cluster && j < cluster->partition_count; j++) {
            struct partition_choice choice = {.cluster = snapshot->hosts[i],
                                              .partition = &cluster->partitions[j]};
            if (merit(search, choice.partition) >
                    (best->cluster ? merit(search, best->partition) : 0) &&
                choose_reservation(search, &choice))
                *best = choice;
        }
    }
    return best->cluster != NULL;
}

bool partition_choose(const struct snapshot *snapshot, const struct request *request,
                      struct partition_choice *choice)
{
    return find(&(struct search){.request = request}, snapshot, choice);
}

bool partition_choose_or_queue(const struct snapshot *snapshot, const struct request *request,
                               struct partition_choice *choice)
{
    return partition_choose(snapshot, request, choice) ||
           find(&(struct search){.request = request, .queueing = true}, snapshot, choice);
}

bool partition_possible(const struct snapshot *snapshot, const struct request *request)
{
    return partition_choose(snapshot, request, &(struct partition_choice){0});
}

bool partition_check_request(const struct request *request, struct error *error)
{
    return (!request->share && !request->mig) ||
           error_set(error, "Slurm hands out whole devices, so --share and --mig do not apply; "
                            "choose a type with --model");
}

void partition_options(const struct partition_choice *choice, const struct request *request,
                       struct strings *options)
{
    strings_adopt(options, xformat("--partition=%s", choice->partition->name));
    strings_adopt(options, xformat("--gres=gpu:%s%s%ld", text_or(choice->gpu_type, ""),
                                   choice->gpu_type ? ":" : "", request->gpus));
    if (request->nodes > 1)
        strings_adopt(options, xformat("--nodes=%ld", request->nodes));
    if (choice->reservation)
        strings_adopt(options, xformat("--reservation=%s", choice->reservation));
}
