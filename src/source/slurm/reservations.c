#include "gpufind/source/slurm/reservations.h"

#include <string.h>

#include "gpufind/base/text.h"
#include "gpufind/base/units.h"

struct reservation {
    struct slice record;
    char *name;
    struct strings nodes;
    long cpus, cores, gpus; /* over all its nodes */
    bool active, mine;
    double start; /* wall time; 0 if it is not known */
};

/* A list either admits its names, as "a,b" does, or all but its names, as "-a,-b" does. */
static bool list_admits(struct slice record, const char *key, const char *name)
{
    char *list = slurm_long_value(record, key);
    char *denial = xformat("-%s", text_or(name, ""));
    bool admits = text_starts(list, "-") ? !slurm_list_has(record, key, denial)
                                         : slurm_list_has(record, key, name);
    free(denial);
    free(list);
    return name && admits;
}

static bool has_list(struct slice record, const char *key)
{
    char *list = slurm_long_value(record, key);
    bool has = list != NULL;
    free(list);
    return has;
}

/* Where both people and accounts are listed, a job has to match both. */
static bool is_mine(struct slice record, const struct site *site)
{
    bool by_account = list_admits(record, "Accounts=", site->account);
    if (!has_list(record, "Users=") && !has_list(record, "Groups="))
        return by_account;
    return (list_admits(record, "Users=", site->login) ||
            slurm_site_lists_my_group(site, record, "Groups=")) &&
           (by_account || !site->account || !has_list(record, "Accounts="));
}

static long count_listed_cores(const struct reservation *reservation, const struct node *node)
{
    char *key = xformat("NodeName=%s CoreIDs=", node->name);
    char *cores = slurm_long_value(reservation->record, key);
    long count = slurm_count_numbers(cores);
    free(cores);
    free(key);
    return count;
}

/*
 * The CPUs of `node` that are reserved, or UNKNOWN for the whole node. Slurm does not always list
 * each node's cores; then the node may hold all but one CPU for each other node.
 */
static long count_cpus(const struct reservation *reservation, const struct node *node)
{
    long listed = count_listed_cores(reservation, node);
    long others = (long)reservation->nodes.count - 1;
    long cpus = listed * node->threads_per_core;
    if (listed == 0)
        cpus = reservation->cpus > 0 ? reservation->cpus - others
                                     : (reservation->cores - others) * node->threads_per_core;
    return cpus > 0 && cpus < node->cpus_usable ? cpus : UNKNOWN;
}

/* Slurm does not say on which nodes the reserved GPUs are, so each node is taken to have them. */
static void withhold_gpus(const struct reservation *reservation, struct node *node)
{
    long left = reservation->gpus;
    for (size_t i = 0; left > 0 && i < node->gpu_count; i++) {
        if (node->gpus[i].state == GPU_FREE) {
            node->gpus[i].state = GPU_UNAVAILABLE;
            alloc_replace(&node->gpus[i].reason, xformat("reserved: %s", reservation->name));
            left--;
        }
    }
}

static void apply(const struct reservation *reservation, struct node *node)
{
    long cpus = count_cpus(reservation, node);
    if (!reservation->active) {
        if (cpus == UNKNOWN &&
            (!node->next_reservation || reservation->start < node->next_reservation_start)) {
            alloc_replace(&node->next_reservation, xstrdup(reservation->name));
            node->next_reservation_start = reservation->start;
        }
    } else if (cpus != UNKNOWN && !reservation->mine) {
        node->cpus_reserved = MIN(node->cpus_reserved + cpus, node->cpus_usable);
        withhold_gpus(reservation, node);
    } else if (!node->reservation || node->reserved_for_me) {
        alloc_replace(&node->reservation, xstrdup(reservation->name));
        node->reserved_for_me = reservation->mine;
    }
}

static struct reservation parse(const struct reservation_source *source, struct slice record)
{
    char *state = slurm_value(record, "State=");
    char *tres = slurm_value(record, "TRES=");
    char *start = slurm_value(record, "StartTime=");
    struct reservation reservation = {
        .record = record,
        .name = slurm_value(record, "ReservationName="),
        .nodes = slurm_hosts(record, "Nodes="),
        .cpus = slurm_tres(tres, "cpu"),
        .cores = slurm_number(record, "CoreCnt="),
        .gpus = slurm_tres_gpus(tres),
        .active = text_equal(state, "ACTIVE"),
        .mine = is_mine(record, source->site),
    };
    if (text_starts(start, source->stamp))
        reservation.start = (double)MAX(units_leading_number(start + strlen(source->stamp)), 0);
    free(start);
    free(tres);
    free(state);
    return reservation;
}

void slurm_reservations_read(const struct reservation_source *source, struct cluster *cluster)
{
    struct slice rest = slice_of(source->text);
    for (struct slice record; (record = slice_next_record(&rest, "ReservationName=")).start;) {
        struct reservation reservation = parse(source, record);
        bool matters = reservation.name && (reservation.active || reservation.start > source->now);
        for (size_t i = 0, at = 0; matters && i < reservation.nodes.count; i++)
            if (lookup_find(source->positions, reservation.nodes.items[i], &at))
                apply(&reservation, &cluster->nodes[at]);
        strings_free(&reservation.nodes);
        free(reservation.name);
    }
}
