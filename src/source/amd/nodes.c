#include "gpufind/source/amd/nodes.h"

#include <inttypes.h>
#include <string.h>

#include "gpufind/base/regex.h"
#include "gpufind/base/strings.h"
#include "gpufind/base/text.h"
#include "gpufind/base/utf8.h"

enum {
    MAX_NODES = 512,
    MAX_DIGITS = 15,
    BUS_AND_DEVICE = 0xfff8, /* of a location_id, whose other bits number the partitions */
    FIRST_PARTITIONED_GFX = 90400,
    FIRST_RDNA_GFX = 100000,
};

#define AT(member) offsetof(struct amd_node, member)

static const struct {
    const char *key;
    size_t offset;
} figures[] = {
    {"gpu_id", AT(gpu_id)},
    {"simd_count", AT(simd_count)},
    {"gfx_target_version", AT(gfx_version)},
    {"device_id", AT(device_id)},
    {"domain", AT(domain)},
    {"location_id", AT(location_id)},
    {"size_in_bytes", AT(bank_bytes)},
    {"used_memory", AT(bank_used_bytes)},
    {"discrete", AT(discrete)},
    {"render_denied", AT(render_denied)},
    {"kfd_denied", AT(kfd_denied)},
    {"mem_info_vram_total", AT(vram_total_bytes)},
    {"mem_info_vram_used", AT(vram_used_bytes)},
    {"gpu_busy_percent", AT(busy_percent)},
    {"temp1_input", AT(edge_millidegrees)},
    {"temp2_input", AT(junction_millidegrees)},
    {"power1_average", AT(average_microwatts)},
    {"power1_input", AT(input_microwatts)},
    {"power1_cap", AT(cap_microwatts)},
};

static long *figure_of(struct amd_node *node, size_t row)
{
    return (long *)((char *)node + figures[row].offset);
}

/* Returns NULL once there are too many nodes. */
static struct amd_node *find_or_add(struct amd_nodes *nodes, long number)
{
    for (size_t i = 0; i < nodes->count; i++)
        if (nodes->items[i].number == number)
            return &nodes->items[i];
    if (nodes->count == MAX_NODES)
        return NULL;
    struct amd_node *node = APPEND(nodes->items, nodes->count);
    node->number = number;
    for (size_t row = 0; row < COUNT_OF(figures); row++)
        *figure_of(node, row) = UNKNOWN;
    return node;
}

/* The text is cut before it is cleaned, so that no character is left in halves. */
static struct label clean_label(const char *text)
{
    char *clean = utf8_clean_bytes(text, MIN(strlen(text), sizeof(struct label) - 1));
    struct label label = units_label("%s", strlen(clean) < sizeof label.text ? clean : "");
    free(clean);
    return label;
}

static void set_value(struct amd_node *node, const char *key, const char *value)
{
    bool is_number = text_made_of(value, TEXT_DIGITS);
    for (size_t row = 0; row < COUNT_OF(figures); row++)
        if (is_number && strlen(value) <= MAX_DIGITS && text_equal(key, figures[row].key))
            *figure_of(node, row) = strtol(value, NULL, 10);
    if (text_equal(key, "unique_id") && is_number)
        node->unique_id = strtoull(value, NULL, 10);
    else if (text_equal(key, "product_name"))
        node->product_name = clean_label(value);
    else if (text_equal(key, "current_compute_partition") && text_ends(value, "PX"))
        node->partition_mode = clean_label(value);
    else if (text_equal(key, "runtime_status"))
        node->runtime_status = clean_label(value);
    else if (text_equal(key, "enabled") && text_equal(value, "enabled"))
        node->drives_display = true;
}

static void read_line(struct amd_nodes *nodes, const char *line)
{
    static struct pattern entry = {
        .source = "^(\\d{1,6})/(?:mem_banks/0/)?(?|properties:(\\w{1,40}) |(\\w{1,40}):)()"};
    struct match match;
    struct amd_node *node =
        pattern_match(&entry, line, &match) ? find_or_add(nodes, match_number(&match, 1)) : NULL;
    if (node)
        set_value(node, units_label("%.*s", (int)match.length[2], match.start[2]).text,
                  match.start[3]);
}

static int by_number(const void *left, const void *right)
{
    return COMPARE(((const struct amd_node *)left)->number,
                   ((const struct amd_node *)right)->number);
}

struct amd_nodes amd_nodes_parse(const char *text)
{
    struct amd_nodes nodes = {0};
    struct strings lines = {0};
    strings_split(&lines, text, "\r\n");
    for (size_t i = 0; i < lines.count; i++)
        read_line(&nodes, lines.items[i]);
    strings_free(&lines);
    size_t kept = 0;
    for (size_t i = 0; i < nodes.count; i++)
        if (nodes.items[i].simd_count > 0)
            nodes.items[kept++] = nodes.items[i];
    nodes.count = kept;
    sort_items(nodes.items, nodes.count, sizeof *nodes.items, by_number);
    return nodes;
}

/* A virtual machine may have whole cards as the functions of one PCI device. */
static bool may_be_partition(const struct amd_node *node)
{
    return node->gfx_version >= FIRST_PARTITIONED_GFX && node->gfx_version < FIRST_RDNA_GFX &&
           node->location_id != UNKNOWN && !text_equal(node->partition_mode.text, "SPX");
}

static bool share_card(const struct amd_node *a, const struct amd_node *b)
{
    return may_be_partition(a) && may_be_partition(b) && a->domain == b->domain &&
           (a->location_id & BUS_AND_DEVICE) == (b->location_id & BUS_AND_DEVICE);
}

const struct amd_node *amd_nodes_card(const struct amd_nodes *nodes, const struct amd_node *node)
{
    for (size_t i = 0; i < nodes->count; i++)
        if (share_card(&nodes->items[i], node))
            return &nodes->items[i];
    return node;
}

bool amd_nodes_is_partition(const struct amd_nodes *nodes, const struct amd_node *node)
{
    for (size_t i = 0; i < nodes->count; i++)
        if (&nodes->items[i] != node && share_card(&nodes->items[i], node))
            return true;
    /* A device cgroup may hide the card's other partitions. */
    bool numbered = (node->location_id & ~(long)BUS_AND_DEVICE) != 0;
    return may_be_partition(node) &&
           (*node->partition_mode.text || (numbered && node->vram_total_bytes == UNKNOWN));
}

char *amd_nodes_uuid(const struct amd_nodes *nodes, const struct amd_node *node,
                     const char *machine)
{
    bool unique = node->unique_id != 0 && node->unique_id != UINT64_MAX &&
                  !amd_nodes_is_partition(nodes, node);
    for (size_t i = 0; i < nodes->count; i++)
        if (&nodes->items[i] != node && nodes->items[i].unique_id == node->unique_id)
            unique = false;
    if (unique)
        return xformat("GPU-%016" PRIx64, node->unique_id);
    /* Stored claims hold this digest, so its input must never change. */
    char *place = xformat("%s\n%ld\n%ld", machine, MAX(node->domain, 0), node->location_id);
    char *uuid = xformat("GPU-%s", text_digest(place).text);
    free(place);
    return uuid;
}
