#include "gpufind/remote/daemon/message.h"

#include <string.h>

#include "gpufind/base/json_input.h"
#include "gpufind/base/record_lines.h"

/* The settings that change what is run on a host. The others only judge the result. */
static const struct field setting_fields[] = {
    {FIELD("nvidia_smi", FIELD_TEXT, struct settings, nvidia_smi)},
    {FIELD("system_root", FIELD_TEXT, struct settings, system_root)},
    {FIELD("reads_arguments", FIELD_FLAG, struct settings, reads_arguments)},
    {FIELD("claim_folder", FIELD_TEXT, struct settings, claim_folder), .required = true},
    {FIELD("partitions", FIELD_TEXTS, struct settings, partitions)},
};
static const struct schema settings_schema = SCHEMA(struct settings, setting_fields);

static const struct field destination_fields[] = {
    {FIELD("user", FIELD_TEXT, struct destination, user)},
    {FIELD("host", FIELD_TEXT, struct destination, host), .required = true},
    {FIELD("port", FIELD_NUMBER, struct destination, port), .required = true},
};
static const struct schema destination_schema = SCHEMA(struct destination, destination_fields);

static const struct field request_fields[] = {
    {FIELD("paths", FIELD_TEXTS, struct probe_request, paths)},
    {FIELD("borrows", FIELD_FLAG, struct probe_request, borrows)},
};
static const struct schema request_schema = SCHEMA(struct probe_request, request_fields);

void message_add(struct buffer *output, json_t *message)
{
    char *line = json_finish(message, false);
    buffer_format(output, "%s\n", line);
    free(line);
}

json_t *message_next(struct buffer *input)
{
    const char *end = input->length > 0 ? memchr(input->data, '\n', input->length) : NULL;
    if (!end)
        return NULL;
    size_t length = (size_t)(end - input->data);
    json_t *message = json_input_parse(input->data, length, NULL);
    buffer_drop_front(input, length + 1);
    return message ? message : json_null();
}

json_t *message_of_request(const struct connection *connection, const char *call, bool borrows)
{
    const struct target *target = connection->target;
    const struct settings *settings = &target->group->settings;
    char *identity = probe_identity(connection);
    json_t *message = json_pack(
        "{ss so si so sf sf ss so sb so sb}", "name", target->name, "destination",
        record_write(&destination_schema, &target->destination), "kind", (int)target->group->kind,
        "settings", record_write(&settings_schema, settings), "timeout", settings->timeout,
        "persist", settings->persist, "call", call, "identity", json_text(identity), "brief",
        connection->brief, "paths", json_texts(&connection->paths), "borrows", borrows);
    free(identity);
    return message;
}

bool message_read_request(json_t *message, struct probe_request *request)
{
    *request = (struct probe_request){0};
    config_init(&request->config);
    struct group *group = request->config.groups[0];
    group->settings.rules = RULES_DEFAULT;
    const char *name = NULL;
    const char *call = NULL;
    const char *identity = NULL;
    json_t *destination = NULL;
    json_t *settings = NULL;
    int kind = 0;
    int brief = 0;
    struct error unused;
    if (json_unpack(message, "{ss so si so sF sF ss ss sb}", "name", &name, "destination",
                    &destination, "kind", &kind, "settings", &settings, "timeout",
                    &group->settings.timeout, "persist", &group->settings.persist, "call", &call,
                    "identity", &identity, "brief", &brief) != 0 ||
        !config_add_target(&request->config, name, group, &unused))
        return false;
    group->kind = (enum host_kind)kind;
    request->call = xstrdup(call);
    request->identity = xstrdup(identity);
    request->brief = brief;
    destination_free(&request->config.targets[0].destination);
    return record_read(&request_schema, message, request, &unused) &&
           record_read(&destination_schema, destination, &request->config.targets[0].destination,
                       &unused) &&
           record_read(&settings_schema, settings, &group->settings, &unused);
}

void probe_request_free(struct probe_request *request)
{
    config_free(&request->config);
    strings_free(&request->paths);
    free(request->call);
    free(request->identity);
}

json_t *message_of_progress(struct probe_progress progress)
{
    return json_pack("{si sf}", "step", (int)progress.step, "left", progress.seconds_left);
}

bool message_read_progress(json_t *message, struct probe_progress *progress)
{
    int step = 0;
    bool valid =
        json_unpack(message, "{si sF}", "step", &step, "left", &progress->seconds_left) == 0;
    progress->step = (enum step)step;
    return valid && progress->step < STEP_COUNT;
}

json_t *message_of_terms(struct loan_terms terms)
{
    return json_pack("{sf si ss}", "age", terms.age, "carrier", (int)terms.carrier, "address",
                     terms.address);
}

bool message_read_terms(json_t *message, struct loan_terms *terms)
{
    int carrier = 0;
    bool valid = json_unpack(message, "{sF si ss}", "age", &terms->age, "carrier", &carrier,
                             "address", &terms->address) == 0;
    terms->carrier = (enum carrier)carrier;
    return valid;
}

json_t *message_of_result(struct probe_result result)
{
    struct buffer host = {0};
    record_lines_write_with_secrets(&host_schema, result.host, &host);
    json_t *message =
        json_pack("{so sf si si}", "host", json_text(host.data), "updated", result.host->updated,
                  "fault", (int)result.fault, "carrier", (int)result.carrier);
    buffer_clear(&host);
    return message;
}

bool message_read_result(json_t *message, struct probe_result *result)
{
    const char *host = NULL;
    double updated = 0;
    int fault = 0;
    int carrier = 0;
    if (json_unpack(message, "{ss sF si si}", "host", &host, "updated", &updated, "fault", &fault,
                    "carrier", &carrier) != 0)
        return false;
    *result = (struct probe_result){host_new(), (enum fault)fault, (enum carrier)carrier};
    bool valid = record_lines_read(&host_schema, host, result->host);
    result->host->updated = updated;
    if (!valid) {
        host_free(result->host);
        result->host = NULL;
    }
    return valid;
}
