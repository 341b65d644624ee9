#include "gpufind/source/claims/claims.h"

#include <string.h>

#include "gpufind/base/text.h"
#include "gpufind/base/utf8.h"
#include "gpufind/fleet/schema.h"

extern const char embedded_claims_list_sh[];
extern const char embedded_claims_change_sh[];

/* Nothing that gpufind makes ends later: a year ahead, for a year. */
static const double MAX_SECONDS_TO_END = 2 * 367.0 * DAY;

static const struct field stored_fields[] = {
    {FIELD("kind", FIELD_CHOICE, struct claim, kind), .choices = claim_kind_names},
    {FIELD("uuids", FIELD_TEXTS, struct claim, uuids), .required = true},
    {FIELD("indices", FIELD_TEXTS, struct claim, indices)},
    {FIELD("note", FIELD_TEXT, struct claim, note)},
    {FIELD("within", FIELD_TEXT, struct claim, within)},
    {FIELD("shared", FIELD_FLAG, struct claim, shared)},
    {FIELD("memory_mib", FIELD_NUMBER, struct claim, memory_mib)},
    {FIELD("utilization_percent", FIELD_NUMBER, struct claim, utilization_percent)},
};
static const struct schema stored_schema = SCHEMA(struct claim, stored_fields);

static void add_listing(struct buffer *script, const char *folder)
{
    buffer_assign(script, "claim_dir", folder);
    buffer_add(script, embedded_claims_list_sh);
}

void claims_add_list_script(struct buffer *script, const char *folder)
{
    add_listing(script, folder);
    buffer_add(script, "list_claims\n");
}

void claims_add_functions(struct buffer *script, const char *folder)
{
    add_listing(script, folder);
    buffer_format(script, "hold_seconds=%d lease_seconds=%d\n", CLAIMS_HOLD_SECONDS,
                  CLAIMS_LEASE_SECONDS);
    buffer_add(script, embedded_claims_change_sh);
}

char *claims_change_script(const char *folder, ...)
{
    struct buffer script = {0};
    claims_add_functions(&script, folder);
    buffer_add(&script, "change");
    va_list words;
    va_start(words, folder);
    for (const char *word; (word = va_arg(words, const char *));) {
        buffer_add(&script, " ");
        buffer_add_quoted(&script, word);
    }
    va_end(words);
    return buffer_detach(&script);
}

char *claims_describe(const struct claim *claim)
{
    char *object = json_finish(record_write(&stored_schema, claim), false);
    return memmove(object, object + 1, strlen(object));
}

bool claims_changed(const struct sections *output, struct error *error)
{
    if (sections_find(output, "changed"))
        return true;
    const char *complaint = text_or(sections_find(output, "change"), "");
    const char *cause = strrchr(complaint, ':');
    if (!cause)
        return error_set(error, "the claim has lapsed or is not yours; see gpufind claims");
    cause += strspn(cause, ": ");
    return error_set(error,
                     "cannot write a claim (%.*s); claim-dir must be a folder with mode 1777",
                     (int)strcspn(cause, "\n"), cause);
}

/* One folder may serve several hosts. */
static bool concerns(const struct claim *claim, const struct host *host)
{
    for (size_t i = 0; i < host->gpu_count; i++) {
        const struct gpu *gpu = &host->gpus[i];
        for (size_t j = 0; j <= gpu->mig_count; j++)
            if (claim_covers(claim, gpu, j < gpu->mig_count ? &gpu->mig_devices[j] : NULL))
                return true;
    }
    return false;
}

/* A later version keeps the meaning of these fields, so its claims are honoured too. */
static void read_claim(const struct strings *columns, double host_now, double now,
                       struct host *host)
{
    json_t *stored = json_loads(columns->items[2], 0, NULL);
    double start = json_number_value(json_object_get(stored, "start")) - host_now;
    double end = json_number_value(json_object_get(stored, "end")) - host_now;
    struct claim claim = {
        .user = utf8_clean(columns->items[0]),
        .file = utf8_clean(columns->items[1]),
        .id = utf8_clean_bytes(columns->items[1], strcspn(columns->items[1], "-.")),
        .start = now + start,
        .end = now + end,
        .tentative = json_is_true(json_object_get(stored, "tentative")),
    };
    struct error unused;
    if (record_read(&stored_schema, stored, &claim, &unused) && end > 0 &&
        end < MAX_SECONDS_TO_END && start < end && claim.start > 0 && concerns(&claim, host))
        *APPEND(host->claims, host->claim_count) = claim;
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

void claims_read(const struct sections *output, double now, struct host *host)
{
    const char *listing = sections_find(output, "claims");
    if (!listing || !host_was_read(host))
        return;
    while (host->claim_count > 0)
        record_clear(&claim_schema, &host->claims[--host->claim_count]);
    struct strings lines = {0};
    strings_split(&lines, listing, "\r\n");
    long host_now = units_leading_number(listing);
    if (host_now != UNKNOWN && strchr(lines.items[0], ' '))
        alloc_replace(&host->account, utf8_clean(strchr(lines.items[0], ' ') + 1));
    for (size_t i = 0; i < lines.count; i++) {
        struct strings columns = {0};
        strings_split(&columns, lines.items[i], "\t");
        if (columns.count == 3 && host_now != UNKNOWN)
            read_claim(&columns, (double)host_now, now, host);
        else if (text_equal(lines.items[i], "unreadable"))
            host_warn(host, "its claims cannot be read; claim-dir must be a folder with mode 1777");
        strings_free(&columns);
    }
    strings_free(&lines);
    sort_items(host->claims, host->claim_count, sizeof *host->claims, by_start);
}
