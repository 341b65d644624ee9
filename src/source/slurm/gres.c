#include "gpufind/source/slurm/gres.h"

#include <string.h>

#include "gpufind/base/range.h"
#include "gpufind/base/regex.h"
#include "gpufind/base/text.h"
#include "gpufind/base/units.h"
#include "gpufind/fleet/model.h"

enum { MAX_GPUS = 256 };

struct gres {
    char *name;
    char *type;    /* may be NULL */
    char *details; /* in the last parentheses; may be NULL */
    long count;
};

struct gres_list {
    struct gres *items;
    size_t count;
};

static long count_from_details(const char *details)
{
    if (text_starts(details, "IDX:"))
        return slurm_count_numbers(details + strlen("IDX:"));
    return text_starts(details, "CNT:") ? MAX(units_leading_number(details + strlen("CNT:")), 0)
                                        : 1;
}

static void add_gres(struct gres_list *list, const char *text)
{
    static struct pattern form = {
        .source = "^(?:gres[:/"
                  "])?([^:(=]+)(?::(?:\\(null\\)|no_consume|(?!\\d+[KMG]?(?:\\(|$))([^:(=]+)))?"
                  "(?::no_consume)?(?:[:=](\\d+)[KMG]?)?(?:\\((.*)\\))?$"};
    struct match match;
    if (!pattern_match(&form, text, &match))
        return;
    struct gres *gres = APPEND(list->items, list->count);
    *gres = (struct gres){match_text(&match, 1), match_text(&match, 2), match_text(&match, 4),
                          match_number(&match, 3)};
    gres->count =
        MIN(gres->count == UNKNOWN ? count_from_details(gres->details) : gres->count, 1L << 20);
}

static struct gres_list parse_list(const char *text)
{
    struct gres_list list = {0};
    struct strings items = {0};
    slurm_split(text, &items);
    for (size_t i = 0; i < items.count; i++)
        add_gres(&list, items.items[i]);
    strings_free(&items);
    return list;
}

/* A TRES list reads as a GRES list too, where only its gres/ items have a known name. */
static struct gres_list list_of(struct slice record, const char *key)
{
    char *text = slurm_value(record, key);
    struct gres_list list = parse_list(text);
    free(text);
    return list;
}

static void list_free(struct gres_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        free(list->items[i].name);
        free(list->items[i].type);
        free(list->items[i].details);
    }
    free(list->items);
}

static bool is_gpu(const struct gres *gres)
{
    return text_equal(gres->name, "gpu");
}

static bool is_share(const struct gres *gres)
{
    return text_equal(gres->name, "shard") || text_equal(gres->name, "mps");
}

/* An untyped count includes the typed ones, so they are never added. UNKNOWN for no item. */
static long count_of(const struct gres_list *list, bool (*wanted)(const struct gres *))
{
    long sums[2] = {UNKNOWN, UNKNOWN};
    for (size_t i = 0; i < list->count; i++) {
        long *sum = &sums[list->items[i].type != NULL];
        if (wanted(&list->items[i]))
            *sum = MAX(*sum, 0) + list->items[i].count;
    }
    return MAX(sums[0], sums[1]);
}

long slurm_gres_count_gpus(const char *text)
{
    struct gres_list list = parse_list(text);
    long count = count_of(&list, is_gpu);
    list_free(&list);
    return MAX(count, 0);
}

static void add_gpus(struct node *node, const char *type, long count)
{
    for (; count > 0 && node->gpu_count < MAX_GPUS; count--) {
        struct gpu *gpu = APPEND(node->gpus, node->gpu_count);
        *gpu = gpu_new((long)node->gpu_count - 1);
        gpu->name = xstrdup(type);
        gpu->mig = model_mig_profile(type) != NULL;
        gpu->state = GPU_FREE;
        gpu->processes_unlisted = true;
    }
}

static void add_configured(struct node *node, const struct gres_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        if (is_gpu(&list->items[i]) && list->items[i].type)
            add_gpus(node, list->items[i].type, list->items[i].count);
    add_gpus(node, NULL, count_of(list, is_gpu) - (long)node->gpu_count);
}

/* Gives a free GPU of that type the state; false for any other GPU. */
static bool mark(struct gpu *gpu, const char *type, enum gpu_state state)
{
    bool suits = gpu->state == GPU_FREE && (!type || text_equal(gpu->name, type));
    if (suits)
        gpu->state = state;
    return suits;
}

static bool has_slices(const struct node *node)
{
    for (size_t i = 0; i < node->gpu_count; i++)
        if (node->gpus[i].mig)
            return true;
    return false;
}

/* Marks `count` GPUs: first those that `gres` names by index, then others of its type, then any. */
static void mark_gpus(struct node *node, const struct gres *gres, long count, enum gpu_state state)
{
    struct strings indices = {0};
    struct error unused;
    char *range =
        text_starts(gres->details, "IDX:") ? xformat("[%s]", gres->details + strlen("IDX:")) : NULL;
    if (range)
        range_expand(range, MAX_GPUS, &indices, &unused);
    for (size_t i = 0; count > 0 && i < indices.count; i++) {
        size_t index = (size_t)units_leading_number(indices.items[i]);
        count -= index < node->gpu_count && mark(&node->gpus[index], gres->type, state);
    }
    for (size_t i = 0; count > 0 && gres->type && i < node->gpu_count; i++)
        count -= mark(&node->gpus[i], gres->type, state);
    /* Where Slurm does not say which type is taken, no type is known to be free. */
    bool mixed = count > 0 && node->gpu_count > 0 &&
                 !text_equal(node->gpus[0].name, node->gpus[node->gpu_count - 1].name);
    bool sliced = has_slices(node);
    for (size_t i = 0; i < node->gpu_count; i++) {
        if (mixed && sliced) /* a job without a type could get a slice for a whole GPU */
            mark(&node->gpus[i], NULL, GPU_UNKNOWN);
        else if (mixed && node->gpus[i].state == GPU_FREE)
            alloc_replace(&node->gpus[i].name, NULL);
        count -= count > 0 && mark(&node->gpus[i], NULL, state);
    }
    strings_free(&indices);
    free(range);
}

/* How many GPUs the shards or MPS shares sit on; UNKNOWN where that is not said. */
static long gpus_under(const struct gres *share)
{
    if (share->count == 0 ||
        (text_starts(share->details, "IDX:") && count_from_details(share->details) > 0))
        return share->count == 0 ? 0 : count_from_details(share->details);
    if (!text_has(share->details, "/") || text_starts(share->details, "IDX:"))
        return UNKNOWN;
    long used = 0; /* "2/4,0/4" has an item for each GPU */
    for (const char *at = share->details; at; at = strchr(at, ','))
        used += units_leading_number(at += *at == ',') > 0;
    return MAX(used, 1);
}

/* Typed items go first; an untyped one then accounts only for what they left out. */
static void mark_allocated(struct node *node, const struct gres_list *used)
{
    long typed[2] = {0};
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < used->count; i++) {
            const struct gres *gres = &used->items[i];
            if ((!is_gpu(gres) && !is_share(gres)) || (gres->type == NULL) != (pass == 1))
                continue;
            struct gres rest = *gres;
            if (pass == 0)
                typed[is_share(gres)] += gres->count;
            else
                rest.count = MAX(gres->count - typed[is_share(gres)], 0);
            long held = is_gpu(gres) ? rest.count : gpus_under(&rest);
            mark_gpus(node, gres, held == UNKNOWN ? 1 : held, GPU_BUSY);
            if (held == UNKNOWN)
                mark_gpus(node, gres, rest.count - 1, GPU_UNKNOWN);
        }
    }
}

/* Slurm lists MIG slices among the GPUs, and numbers them so. */
static void set_slices_apart(struct node *node)
{
    size_t whole = 0;
    for (size_t i = 0; i < node->gpu_count; i++) {
        if (node->gpus[i].mig)
            *APPEND(node->slices, node->slice_count) = node->gpus[i];
        else
            node->gpus[whole++] = node->gpus[i];
    }
    node->gpu_count = whole;
}

/* Many sites give their GPUs no type, and name the model among the node's features. */
static void name_by_feature(struct node *node, const struct gres_list *configured)
{
    for (size_t i = 0; i < configured->count; i++)
        if (is_gpu(&configured->items[i]) && configured->items[i].type)
            return;
    for (size_t i = 0; node->gpu_count > 0 && !node->model_feature && i < node->features.count; i++)
        if (model_is_gpu_name(node->features.items[i]))
            node->model_feature = xstrdup(node->features.items[i]);
    for (size_t i = 0; i < node->gpu_count; i++)
        alloc_replace(&node->gpus[i].name, xstrdup(node->model_feature));
}

void slurm_gres_read_node(struct slice record, struct node *node)
{
    struct gres_list configured = list_of(record, "Gres=");
    struct gres_list tracked = list_of(record, "CfgTRES=");
    struct gres_list used = list_of(record, "GresUsed=");
    const struct gres_list *listed =
        count_of(&configured, is_gpu) != UNKNOWN ? &configured : &tracked;
    add_configured(node, listed);
    bool idle = node->cpus_allocated == 0 || node->gpu_count == 0;
    bool counted = count_of(&used, is_gpu) != UNKNOWN;
    bool shares_counted =
        counted || count_of(&configured, is_share) <= 0 || count_of(&tracked, is_share) > 0;
    if (!counted) {
        list_free(&used);
        used = list_of(record, "AllocTRES=");
        counted = count_of(&tracked, is_gpu) != UNKNOWN && slice_find(record, "AllocTRES=");
    }
    mark_allocated(node, &used);
    for (size_t i = 0; !idle && !(counted && shares_counted) && i < node->gpu_count; i++)
        mark(&node->gpus[i], NULL, GPU_UNKNOWN);
    node->gpus_total = (long)node->gpu_count;
    node->gpus_allocated = counted || idle ? MAX(count_of(&used, is_gpu), 0) : UNKNOWN;
    name_by_feature(node, listed);
    set_slices_apart(node);
    list_free(&configured);
    list_free(&tracked);
    list_free(&used);
}
