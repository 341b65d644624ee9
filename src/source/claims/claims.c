#include "gpufind/source/claims/claims.h"

#include <math.h>
#include <string.h>

#include "gpufind/base/clock.h"
#include "gpufind/base/json_input.h"
#include "gpufind/base/regex.h"
#include "gpufind/base/text.h"
#include "gpufind/base/utf8.h"

extern const char embedded_claims_clock_sh[];
extern const char embedded_claims_list_sh[];

enum { CLAIM_VERSION = 1 };
/* A claim starts at most a year ahead and lasts at most a year, so a later end is garbage. */
static const double MAX_SECONDS_TO_END = 2 * 367.0 * DAY;

static const struct field stored_fields[] = {
    {FIELD("kind", FIELD_CHOICE, struct claim, kind), .choices = claim_kind_names,
     .fallback = CLAIM_OTHER},
    {FIELD("uuids", FIELD_TEXTS, struct claim, uuids)},
    {FIELD("indices", FIELD_TEXTS, struct claim, indices)},
    {FIELD("made_on", FIELD_TEXTS, struct claim, made_on)},
    {FIELD("note", FIELD_TEXT, struct claim, note)},
    {FIELD("within", FIELD_TEXT, struct claim, within)},
    {FIELD("shared", FIELD_FLAG, struct claim, shared)},
    {FIELD("memory_mib", FIELD_NUMBER, struct claim, memory_mib)},
    {FIELD("utilization_percent", FIELD_NUMBER, struct claim, utilization_percent)},
    {FIELD("cpus", FIELD_NUMBER, struct claim, cpus)},
    {FIELD("ram_mib", FIELD_NUMBER, struct claim, ram_mib)},
    {FIELD("time_limit", FIELD_NUMBER, struct claim, time_limit)},
};
static const struct schema stored_schema = SCHEMA(struct claim, stored_fields);

static const struct field ticket_fields[] = {
    {FIELD("command", FIELD_TEXT, struct ticket, command)},
    {FIELD("gpus", FIELD_NUMBER, struct ticket, gpus)},
    {FIELD("nodes", FIELD_NUMBER, struct ticket, nodes)},
    {FIELD("seconds", FIELD_NUMBER, struct ticket, seconds)},
    {FIELD("jobs", FIELD_NUMBER, struct ticket, jobs)},
    {FIELD("also_held", FIELD_NUMBER, struct ticket, also_held)},
    {FIELD("seniority", FIELD_TEXT, struct ticket, seniority)},
    {FIELD("keeps", FIELD_FLAG, struct ticket, keeps)},
    {FIELD("begun", FIELD_FLAG, struct ticket, begun)},
    {FIELD("gathers", FIELD_FLAG, struct ticket, gathers)},
    {FIELD("wanted", FIELD_TEXTS, struct ticket, wanted)},
    {FIELD("request", FIELD_TEXT, struct ticket, request)},
    {FIELD("note", FIELD_TEXT, struct ticket, note)},
};
static const struct schema stored_ticket_schema = SCHEMA(struct ticket, ticket_fields);

void claims_add_clock_functions(struct buffer *script)
{
    buffer_add(script, embedded_claims_clock_sh);
}

void claims_add_list_function(struct buffer *script)
{
    buffer_add(script, embedded_claims_list_sh);
}

/*
 * BusyBox's mv follows the link that it replaces, and gives up on a name that is too long. The
 * early slash in "type" makes the text a path whose first part is merely missing.
 */
static char *fields_after(const char *first, const struct schema *schema, const void *record)
{
    char *object = json_finish(record_write(schema, record), false);
    alloc_replace(&object, xformat("\"type\":\"gpufind/claim\",%s%s", first, object + 1));
    return object;
}

char *claims_stored_fields(const struct claim *claim)
{
    return fields_after("", &stored_schema, claim);
}

char *claims_ticket_fields(const struct ticket *ticket)
{
    return fields_after("\"kind\":\"ticket\",\"uuids\":[],", &stored_ticket_schema, ticket);
}

/* Seconds from `host_now` to the time under `key`; `otherwise` if that is not a number. */
static double seconds_to(const json_t *stored, const char *key, double host_now, double otherwise)
{
    const json_t *time = json_object_get(stored, key);
    return json_is_number(time) ? json_number_value(time) - host_now : otherwise;
}

/*
 * Sets the claim's times by our clock; false if it has ended or its times are garbage. A newer
 * version gets the benefit of every doubt, since a claim that is overlooked makes its GPU free.
 */
static bool read_times(const json_t *stored, double host_now, double now, struct claim *claim)
{
    double start = seconds_to(stored, "start", host_now, 0);
    double end = seconds_to(stored, "end", host_now, seconds_to(stored, "expires", host_now, NAN));
    if (json_number_value(json_object_get(stored, "version")) != CLAIM_VERSION) {
        end = isnan(end) ? MINUTE : fmin(end, MAX_SECONDS_TO_END - 1);
        start = start < end && now + start > 0 ? start : 0;
    }
    /* A lease is never a booking, so one that starts later shows that the clock was set back. */
    if (claim->kind == CLAIM_FOR_JOB && start < end)
        start = fmin(start, 0);
    claim->start = now + start;
    claim->end = now + end;
    return seconds_to(stored, "expires", host_now, end) > 0 && end > 0 &&
           end < MAX_SECONDS_TO_END && start < end && claim->start > 0;
}

/* `claim` is the same link, read as a claim. */
static void add_ticket(const json_t *stored, const struct claim *claim, struct machine *machine)
{
    struct ticket *ticket = APPEND(machine->tickets, machine->ticket_count);
    *ticket = (struct ticket){
        .id = xstrdup(claim->id),
        .file = xstrdup(claim->file),
        .user = xstrdup(claim->user),
        .since = claim->start,
        .arrival = utf8_clean(json_string_value(json_object_get(stored, "arrival"))),
    };
    record_read_leniently(&stored_ticket_schema, stored, ticket);
}

/* `columns` are the owner, the file's name and the JSON text. */
static void read_claim(const struct strings *columns, double host_now, double now,
                       struct machine *machine)
{
    json_t *stored = json_input_parse(columns->items[2], strlen(columns->items[2]), NULL);
    struct claim claim = {
        .user = utf8_clean(columns->items[0]),
        .file = utf8_clean(columns->items[1]),
        .id = utf8_clean_bytes(columns->items[1], strcspn(columns->items[1], "-.")),
        .tentative = json_is_true(json_object_get(stored, "tentative")),
    };
    record_read_leniently(&stored_schema, stored, &claim);
    claim.shared = claim.shared && claim.kind == CLAIM_FOR_JOB;
    bool is_draft = claim.file[0] == '.';
    bool is_live = !is_draft && read_times(stored, host_now, now, &claim);
    bool is_ticket = text_equal(json_string_value(json_object_get(stored, "kind")), "ticket") &&
                     claim.uuids.count == 0;
    /* A ticket that lasts longer would outlive its waiter, as after the clock was set back. */
    if (is_live && is_ticket && claim.end <= now + MINUTE)
        add_ticket(stored, &claim, machine);
    if (is_live && !is_ticket)
        *APPEND(machine->claims, machine->claim_count) = claim;
    else
        record_clear(&claim_schema, &claim);
    json_decref(stored);
}

static int by_start(const void *left, const void *right)
{
    const struct claim *a = left;
    const struct claim *b = right;
    return a->start != b->start ? COMPARE(a->start, b->start) : strcmp(a->file, b->file);
}

static bool is_heading(const char *line)
{
    static struct pattern heading = {.source = "^\\d{1,11}(?: |$)"};
    return pattern_match(&heading, line, NULL);
}

static size_t count_tabs(const char *line)
{
    size_t count = 0;
    for (; *line; line++)
        count += *line == '\t';
    return count;
}

bool claims_check_listing(const char *listing, struct error *error)
{
    static const char no_clock[] = "no-clock ";
    struct strings lines = {0};
    strings_split(&lines, listing, "\r\n");
    bool valid = true;
    for (size_t i = 0; valid && i < lines.count; i++) {
        const char *line = lines.items[i];
        if (i == 0 ? is_heading(line) : count_tabs(line) == 2)
            continue;
        char *words = utf8_clean(line + (text_starts(line, no_clock) ? strlen(no_clock) : 0));
        if (text_equal(line, "unreadable"))
            error_set(error, "claim-dir must be a folder with mode 1777");
        else if (text_equal(line, "no-tools"))
            error_set(error, "have its admin install GNU find, or stat and readlink, and awk");
        else if (text_starts(line, no_clock))
            error_set(error, "date +%%s printed '%.60s'; have its admin repair date", words);
        else
            error_set(error, "their listing has '%.60s'; have its admin repair find", words);
        free(words);
        valid = false;
    }
    strings_free(&lines);
    return valid;
}

void claims_read(const struct sections *output, double now, struct host *host)
{
    const char *listing = sections_find(output, "claims");
    if (!listing)
        return;
    struct error error;
    if (!claims_check_listing(listing, &error))
        host_warn(host, CLAIMS_UNREAD ": %s", error.text);
    struct machine *machine = &host->machine;
    machine_drop_claims(machine);
    struct strings lines = {0};
    strings_split(&lines, listing, "\r\n");
    long host_now = lines.count > 0 && is_heading(lines.items[0])
                        ? units_leading_number(lines.items[0])
                        : UNKNOWN;
    if (host_now != UNKNOWN && strchr(lines.items[0], ' '))
        alloc_replace(&machine->account, utf8_clean(strchr(lines.items[0], ' ') + 1));
    for (size_t i = 1; host_now != UNKNOWN && i < lines.count; i++) {
        struct strings columns = {0};
        strings_split(&columns, lines.items[i], "\t");
        if (columns.count == 3)
            read_claim(&columns, (double)host_now, now, machine);
        strings_free(&columns);
    }
    strings_free(&lines);
    sort_items(machine->claims, machine->claim_count, sizeof *machine->claims, by_start);
}

static void add_script(struct source_call *call)
{
    claims_add_clock_functions(&call->script);
    claims_add_list_function(&call->script);
    buffer_add_call(&call->script, "list_claims", call->settings->claim_folder, NULL);
}

static void read_output(struct source_call *call, const struct sections *output, struct host *host)
{
    (void)call;
    claims_read(output, clock_wall(), host);
}

static void add_cache_key(const struct settings *settings, struct buffer *key)
{
    buffer_format(key, "%s\n", settings->claim_folder);
}

const struct source claims_source = {
    .name = "claims",
    .kind = HOST_KIND_MACHINE,
    .shares_shell = true, /* the GPU sources read claims_have_lease */
    .add_script = add_script,
    .read = read_output,
    .add_cache_key = add_cache_key,
    .timeout_advice = "check that the file system of claim-dir answers, or choose another folder",
};
