#include "gpufind/source/slurm/output.h"

#include <string.h>

#include "gpufind/base/range.h"
#include "gpufind/base/text.h"
#include "gpufind/source/slurm/jobs.h"
#include "gpufind/source/slurm/nodes.h"
#include "gpufind/source/slurm/text.h"

enum { MAX_NODES = 100000, EXIT_NOT_FOUND = 127 };

struct reader {
    const struct sections *output;
    const struct slurm_options *options;
    struct host *host;
    struct lookup partitions;
    struct lookup in_partitions;
    struct lookup nodes;
    struct lookup left_out;
};

static const char *status_of(const struct reader *reader, const char *part)
{
    return sections_find(reader->output, units_label("%s-status", part).text);
}

/* NULL unless the query succeeded. */
static const char *answer_to(const struct reader *reader, const char *part)
{
    return units_leading_number(status_of(reader, part)) == 0 ? sections_find(reader->output, part)
                                                              : NULL;
}

/* The first line of what a failed query said. */
static char *complaint_of(const struct reader *reader, const char *part)
{
    const char *status = status_of(reader, part);
    if (!status)
        return xstrdup("no answer in time");
    const char *text = status + strspn(status, TEXT_DIGITS " \n");
    text = text_or(text, text_or(sections_find(reader->output, part), ""));
    size_t length = MIN(strcspn(text, "\r\n"), 160);
    return length > 0 ? xstrndup(text, length)
                      : xformat("status %ld", units_leading_number(status));
}

static const char *optional_answer(const struct reader *reader, const char *part,
                                   const char *consequence)
{
    const char *answer = answer_to(reader, part);
    if (!answer) {
        char *complaint = complaint_of(reader, part);
        host_warn(reader->host, "cannot read its %s (%s), so %s", part, complaint, consequence);
        free(complaint);
    }
    return answer;
}

static bool is_chosen(const struct reader *reader, const char *partition)
{
    return reader->options->partitions->count == 0 ||
           strings_contain(reader->options->partitions, partition);
}

static struct partition *add_partition(struct reader *reader, const char *name)
{
    struct cluster *cluster = reader->host->cluster;
    if (!name || !is_chosen(reader, name) ||
        !lookup_add(&reader->partitions, name, cluster->partition_count))
        return NULL;
    struct partition *partition = APPEND(cluster->partitions, cluster->partition_count);
    partition->name = xstrdup(name);
    return partition;
}

static struct strings nodes_of(struct slice record)
{
    struct strings names = {0};
    struct error unused;
    char *list = slurm_long_value(record, "Nodes=");
    range_expand(text_or(list, ""), MAX_NODES, &names, &unused);
    free(list);
    return names;
}

static bool is_restricted(const struct reader *reader, struct slice record)
{
    struct strings allowed = {0};
    struct strings mine = {0};
    char *list = slurm_long_value(record, "AllowGroups=");
    strings_split(&allowed, list, ",");
    strings_split(&mine, sections_find(reader->output, "groups"), ",\n");
    bool member = !list || text_equal(list, "ALL");
    for (size_t i = 0; i < mine.count; i++)
        member = member || strings_contain(&allowed, mine.items[i]);
    strings_free(&mine);
    strings_free(&allowed);
    free(list);
    return !text_equal(reader->options->login, "root") &&
           (!member || slice_find(record, "RootOnly=YES"));
}

static void read_partitions(struct reader *reader)
{
    struct slice rest =
        slice_of(optional_answer(reader, "partitions", "closed ones are not noticed"));
    for (struct slice record; (record = slice_next_record(&rest, "PartitionName=")).start;) {
        char *name = slurm_value(record, "PartitionName=");
        struct partition *partition = add_partition(reader, name);
        if (partition) {
            partition->state = slurm_value(record, "State=");
            partition->restricted = is_restricted(reader, record);
            partition->needs_reservation = slice_find(record, "ReqResv=YES") != NULL;
            partition->whole_nodes = slice_find(record, "ExclusiveUser=YES") ||
                                     slice_find(record, "OverSubscribe=EXCLUSIVE") ||
                                     slice_find(record, "Exclusive=USER") ||
                                     slice_find(record, "Exclusive=NODE");
        }
        struct strings nodes = nodes_of(record);
        for (size_t i = 0; i < nodes.count; i++)
            lookup_add(&reader->in_partitions, nodes.items[i], 0);
        strings_free(&nodes);
        free(name);
    }
}

static void keep_chosen_nodes(struct reader *reader)
{
    struct cluster *cluster = reader->host->cluster;
    size_t kept = 0;
    for (size_t i = 0; i < cluster->node_count; i++) {
        struct node *node = &cluster->nodes[i];
        bool chosen = reader->options->partitions->count == 0;
        for (size_t j = 0; j < node->partitions.count; j++) {
            add_partition(reader, node->partitions.items[j]);
            chosen = chosen || is_chosen(reader, node->partitions.items[j]);
        }
        lookup_add(chosen ? &reader->nodes : &reader->left_out, node->name, kept);
        if (chosen)
            cluster->nodes[kept++] = *node;
        else
            record_clear(&node_schema, node);
    }
    cluster->node_count = kept;
    for (size_t i = 0; i < reader->options->partitions->count; i++)
        if (!lookup_find(&reader->partitions, reader->options->partitions->items[i], NULL))
            host_warn(reader->host, "it has no partition '%s'; check hosts.conf against sinfo",
                      reader->options->partitions->items[i]);
}

static void apply_reservation(const struct reader *reader, struct slice record)
{
    struct strings users = {0};
    char *list = slurm_long_value(record, "Users=");
    strings_split(&users, list, ",");
    struct strings nodes = nodes_of(record);
    for (size_t i = 0, position = 0; i < nodes.count; i++) {
        struct node *node = lookup_find(&reader->nodes, nodes.items[i], &position)
                                ? &reader->host->cluster->nodes[position]
                                : NULL;
        if (node && (!node->reservation || node->reserved_for_me)) {
            alloc_replace(&node->reservation, slurm_value(record, "ReservationName="));
            node->reserved_for_me =
                node->reservation && strings_contain(&users, reader->options->login);
        }
    }
    strings_free(&nodes);
    strings_free(&users);
    free(list);
}

static void read_reservations(const struct reader *reader)
{
    struct slice rest =
        slice_of(optional_answer(reader, "reservations", "reserved nodes may look free"));
    for (struct slice record; (record = slice_next_record(&rest, "ReservationName=")).start;) {
        char *state = slurm_value(record, "State=");
        if (text_equal(state, "ACTIVE"))
            apply_reservation(reader, record);
        free(state);
    }
}

static void read_jobs(const struct reader *reader, const char *nodes)
{
    struct job_source source = {.text = answer_to(reader, "plain-jobs"),
                                .stamp = reader->options->stamp,
                                .left_out = &reader->left_out};
    if (!source.text)
        source.text = optional_answer(reader, "jobs", "users and pending jobs are unknown");
    struct slice rest = slice_of(nodes);
    for (struct slice record;
         !source.tracks_gpus && (record = slice_next_record(&rest, "NodeName=")).start;) {
        char *configured = slurm_value(record, "CfgTRES=");
        source.tracks_gpus = slurm_tres(configured, "gres/gpu") > 0;
        free(configured);
    }
    slurm_jobs_read(&source, reader->host->cluster);
}

static void explain_failure(const struct reader *reader)
{
    char *complaint = complaint_of(reader, "nodes");
    if (units_leading_number(status_of(reader, "nodes")) == EXIT_NOT_FOUND)
        host_fail(reader->host, HOST_ERROR, "scontrol not found; set login to a Slurm login node");
    else if (text_has(complaint, "Unable to contact") || text_has(complaint, "timed out"))
        host_fail(reader->host, HOST_UNREACHABLE,
                  "the Slurm controller does not answer; try again later");
    else if (text_has(complaint, "denied"))
        host_fail(reader->host, HOST_ERROR,
                  "Slurm denies the list of nodes; ask its admin about PrivateData");
    else
        host_fail(reader->host, HOST_ERROR, "scontrol show node: %s", complaint);
    free(complaint);
}

void slurm_read(const struct sections *output, const struct slurm_options *options,
                struct host *host)
{
    struct reader reader = {.output = output, .options = options, .host = host};
    struct node_source nodes = {.text = answer_to(&reader, "nodes"),
                                .stamp = options->stamp,
                                .in_partitions = &reader.in_partitions};
    host->status = HOST_OK;
    host->cluster = xcalloc(1, sizeof *host->cluster);
    read_partitions(&reader);
    if (!slurm_nodes_read(&nodes, host->cluster)) {
        host_fail(host, HOST_ERROR,
                  "the list of nodes is damaged or cut short; see gpufind doctor --raw");
    } else if (host->cluster->node_count == 0) {
        explain_failure(&reader);
    } else {
        keep_chosen_nodes(&reader);
        read_reservations(&reader);
        read_jobs(&reader, nodes.text);
    }
    lookup_free(&reader.partitions);
    lookup_free(&reader.in_partitions);
    lookup_free(&reader.nodes);
    lookup_free(&reader.left_out);
}
