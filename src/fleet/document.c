#include "gpufind/fleet/document.h"

#include "gpufind/base/buffer.h"
#include "gpufind/base/clock.h"
#include "gpufind/base/text.h"
#include "gpufind/fleet/judge.h"
#include "gpufind/fleet/schema.h"

json_t *document_new(double time)
{
    return alloc_check(
        json_pack("{si ss}", "schema", DOCUMENT_SCHEMA, "time", clock_format_utc(time).text));
}

static void add_element(struct buffer *text, json_t *value, bool first, bool indented)
{
    char *element = json_finish(value, indented);
    buffer_add(text, first ? "" : ",");
    char *rest = element;
    for (const char *line; (line = text_next_line(&rest));) {
        buffer_add(text, indented ? "\n    " : "");
        buffer_add(text, line);
    }
    free(element);
}

char *document_write(const struct snapshot *snapshot, bool indented)
{
    struct buffer text = {0};
    const char *line = indented ? "\n  " : "";
    buffer_format(&text, "{%s\"schema\": %d,%s\"time\": \"%s\",%s\"hosts\": [", line,
                  DOCUMENT_SCHEMA, line, clock_format_utc(snapshot->time).text, line);
    for (size_t i = 0; i < snapshot->count; i++)
        add_element(&text, record_write(&host_schema, snapshot->hosts[i]), i == 0, indented);
    buffer_format(&text, "%s]%s}", line, indented ? "\n" : "");
    return buffer_take(&text);
}

static bool read_host(const json_t *object, struct host *host, struct error *error)
{
    if (!record_read(&host_schema, object, host, error))
        return false;
    if (host->rules.memory_threshold_mib <= 0 || host->rules.utilization_threshold_percent <= 0)
        host->rules = RULES_DEFAULT;
    if (!host_was_read(host) && host->gpu_count > 0)
        return error_set(error, "a failed host has GPUs");
    judge_totals(host);
    return true;
}

static bool read_hosts(const json_t *document, struct snapshot *snapshot, struct error *error)
{
    const json_t *hosts = json_object_get(document, "hosts");
    if (!json_is_array(hosts))
        return error_set(error, "\"hosts\" is missing");
    for (size_t i = 0; i < json_array_size(hosts); i++) {
        struct host *host = host_new();
        *APPEND(snapshot->hosts, snapshot->count) = host;
        if (!read_host(json_array_get(hosts, i), host, error))
            return error_prefix(error, "host %zu", i + 1);
    }
    return true;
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
    if (read_hosts(document, snapshot, error))
        return true;
    snapshot_free(snapshot);
    return error_set(error, "%s; give the unchanged output of gpufind --json", error->text);
}
