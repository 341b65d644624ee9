#include "gpufind/fleet/document.h"

#include "gpufind/base/buffer.h"
#include "gpufind/base/clock.h"
#include "gpufind/base/text.h"
#include "gpufind/fleet/cluster.h"
#include "gpufind/fleet/judge.h"
#include "gpufind/fleet/schema.h"

json_t *document_new(double time)
{
    return alloc_check(
        json_pack("{si ss}", "schema", DOCUMENT_SCHEMA, "time", clock_format_utc(time).text));
}

static void add_element(struct buffer *text, json_t *value, bool indented)
{
    char *element = json_finish(value, indented);
    buffer_add(text, text->data[text->length - 1] == '[' ? "" : ",");
    char *rest = element;
    for (const char *line; (line = text_next_line(&rest));) {
        buffer_add(text, indented ? "\n    " : "");
        buffer_add(text, line);
    }
    free(element);
}

json_t *document_write_cluster(const struct host *host)
{
    json_t *entry = record_write(&cluster_heading_schema, host);
    json_object_update_new(entry, record_write(&cluster_summary_schema, host->cluster));
    return entry;
}

char *document_write(const struct snapshot *snapshot, bool indented)
{
    struct buffer text = {0};
    const char *line = indented ? "\n  " : "";
    buffer_format(&text, "{%s\"schema\": %d,%s\"time\": \"%s\",%s\"hosts\": [", line,
                  DOCUMENT_SCHEMA, line, clock_format_utc(snapshot->time).text, line);
    struct snapshot machines = snapshot_machines(snapshot);
    for (size_t i = 0; i < machines.count; i++)
        add_element(&text, record_write(&host_schema, machines.hosts[i]), indented);
    free(machines.hosts);
    buffer_format(&text, "%s],%s\"clusters\": [", line, line);
    for (size_t i = 0; i < snapshot->count; i++)
        if (snapshot->hosts[i]->cluster)
            add_element(&text, document_write_cluster(snapshot->hosts[i]), indented);
    buffer_format(&text, "%s]%s}", text_ends(text.data, "[") ? "" : line, indented ? "\n" : "");
    return buffer_detach(&text);
}

static bool read_clusters(const json_t *clusters, struct snapshot *snapshot, struct error *error)
{
    for (size_t i = 0; i < json_array_size(clusters); i++) {
        struct host *host = host_new();
        *APPEND(snapshot->hosts, snapshot->count) = host;
        host->source = SOURCE_SLURM;
        host->status = HOST_OK;
        host->cluster = xcalloc(1, sizeof *host->cluster);
        const json_t *entry = json_array_get(clusters, i);
        if (!record_read(&cluster_heading_schema, entry, host, error) ||
            !record_read(&cluster_summary_schema, entry, host->cluster, error))
            return error_prefix(error, "cluster %zu", i + 1);
    }
    return true;
}

static bool read_host(const json_t *object, struct host *host, struct error *error)
{
    if (!record_read(&host_schema, object, host, error))
        return false;
    if (host->rules.memory_threshold_mib <= 0 || host->rules.utilization_threshold_percent <= 0)
        host->rules = RULES_DEFAULT;
    if (host->cluster || !host_is_coherent(host))
        return error_set(error, "its status and its figures do not agree");
    return true;
}

static bool add_host(struct snapshot *snapshot, struct host *host, struct error *error)
{
    if (!host->slurm) {
        *APPEND(snapshot->hosts, snapshot->count) = host;
        return true;
    }
    const struct host *home = snapshot_find(snapshot, host->slurm->cluster);
    if (!home || !home->cluster)
        return error_set(error, "its cluster is not among \"clusters\"");
    judge_totals(host);
    *APPEND(home->cluster->nodes, home->cluster->node_count) = *host;
    free(host);
    return true;
}

static bool read_hosts(const json_t *hosts, struct snapshot *snapshot, struct error *error)
{
    for (size_t i = 0; i < json_array_size(hosts); i++) {
        struct host *host = host_new();
        if (!read_host(json_array_get(hosts, i), host, error) || !add_host(snapshot, host, error)) {
            host_free(host);
            return error_prefix(error, "host %zu", i + 1);
        }
    }
    for (size_t i = 0; i < snapshot->count; i++) {
        snapshot->hosts[i]->judged = snapshot->time;
        judge_totals(snapshot->hosts[i]);
    }
    snapshot_rank(snapshot);
    return json_is_array(hosts) || error_set(error, "\"hosts\" is missing");
}

bool document_read(const json_t *document, struct snapshot *snapshot, struct error *error)
{
    *snapshot = (struct snapshot){0};
    json_int_t schema = json_integer_value(json_object_get(document, "schema"));
    if (schema > DOCUMENT_SCHEMA)
        return error_set(error,
                         "it has schema %lld, and this gpufind reads schema %d; upgrade gpufind",
                         (long long)schema, DOCUMENT_SCHEMA);
    if (schema < 1 ||
        !clock_parse_utc(json_string_value(json_object_get(document, "time")), &snapshot->time))
        return error_set(error,
                         "it lacks \"schema\" or \"time\"; give the output of gpufind --json");
    if (read_clusters(json_object_get(document, "clusters"), snapshot, error) &&
        read_hosts(json_object_get(document, "hosts"), snapshot, error))
        return true;
    snapshot_free(snapshot);
    return error_set(error, "%s; give the unchanged output of gpufind --json", error->text);
}
