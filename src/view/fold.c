#include "gpufind/view/fold.h"

#include <string.h>

#include "gpufind/base/buffer.h"
#include "gpufind/base/text.h"
#include "gpufind/fleet/idle.h"
#include "gpufind/view/host_list.h"
#include "gpufind/view/notes.h"

enum { MAX_WARNING_LINES = 4 };

/* Hosts of which the same can be said. */
struct group {
    char *text;
    enum style style;
    struct strings names;
    long free_gpus, idle_gpus;
};

struct groups {
    struct group *all;
    size_t count;
    struct lookup by_text;
};

static struct group *group_of(struct groups *groups, const char *text, enum style style)
{
    size_t position = groups->count;
    if (!lookup_find(&groups->by_text, text, &position)) {
        lookup_add(&groups->by_text, text, position);
        *APPEND(groups->all, groups->count) = (struct group){.text = xstrdup(text), .style = style};
    }
    return &groups->all[position];
}

static void free_groups(struct groups *groups)
{
    for (size_t i = 0; i < groups->count; i++) {
        free(groups->all[i].text);
        strings_free(&groups->all[i].names);
    }
    free(groups->all);
    lookup_free(&groups->by_text);
}

/* "4 hosts: TEXT  gpu[01-04]" in one line, of which the names can claim a quarter. */
static void add_group(const struct group *group, int width, struct page *page)
{
    struct line text = {0};
    line_add(&text, group->style, "%zu host%s: %s", group->names.count,
             text_plural((long)group->names.count), group->text);
    if (group->free_gpus > 0)
        line_add(&text, STYLE_PLAIN, ", %ld GPU%s free", group->free_gpus,
                 text_plural(group->free_gpus));
    if (group->idle_gpus > 0)
        line_add(&text, STYLE_NOTICE, ", %ld GPU%s idle", group->idle_gpus,
                 text_plural(group->idle_gpus));
    char *list = host_list_compress(&group->names);
    struct line names = {0};
    line_add(&names, STYLE_DIM, "  %s", list);
    struct line *line = page_add_line(page);
    line_append(line, &text, width - MIN(names.width, width / 4));
    line_append(line, &names, width - line->width);
    line_free(&names);
    line_free(&text);
    free(list);
}

static bool is_whole_word(const char *text, const char *at, size_t length)
{
    return (at == text || !strchr(TEXT_ALPHANUMERIC, at[-1])) &&
           (!at[length] || !strchr(TEXT_ALPHANUMERIC, at[length]));
}

/* The host's own name and address become HOST, so that one cause gives one text. */
static char *describe_failure(const struct host *host)
{
    const char *const own[] = {text_or(host->address, host->name), host->name};
    struct buffer text = {0};
    buffer_format(&text, "%s%s", host_status_names[host->status], host->error ? ": " : "");
    for (const char *at = host->error; at && *at;) {
        size_t length = 0;
        for (size_t i = 0; i < COUNT_OF(own); i++)
            if (text_starts(at, own[i]) && is_whole_word(host->error, at, strlen(own[i])))
                length = MAX(length, strlen(own[i]));
        buffer_add_bytes(&text, length > 0 ? "HOST" : at, length > 0 ? strlen("HOST") : 1);
        at += MAX(length, 1);
    }
    return buffer_detach(&text);
}

static bool is_full(const struct host *host)
{
    struct snapshot alone = {.hosts = (struct host **)&host, .count = 1};
    struct totals totals = snapshot_totals(&alone);
    return host->status == HOST_OK && totals.free_gpus == 0 && totals.free_instances == 0;
}

/* Whether a request that names no vendor could take one of the host's GPUs. */
static bool has_usual_vendor(const struct host *host)
{
    for (size_t i = 0; i < host->machine.gpu_count; i++)
        if (host->rules.vendor == VENDOR_ANY ||
            host->rules.vendor == gpu_vendor(&host->machine.gpus[i]))
            return true;
    return false;
}

/* What the host's line would say at this level; NULL if it needs a row. */
static char *reason_to_fold(const struct host *host, enum standing standing, enum fold_level level,
                            bool fleet_has_usual_vendor)
{
    if (level == FOLD_NOTHING || host->cluster || standing <= STANDING_MEETS)
        return NULL;
    if (host->same_as)
        return xstrdup("listed under another name too");
    if (!host_was_read(host))
        return level == FOLD_UNSUITED ? xstrdup(host_status_names[host->status])
                                      : describe_failure(host);
    if (is_full(host))
        return xstrdup("full");
    if (level == FOLD_UNSUITED && fleet_has_usual_vendor && host->machine.gpu_count > 0 &&
        !has_usual_vendor(host))
        return xformat("only %s", vendor_title(gpu_vendor(&host->machine.gpus[0])));
    return level == FOLD_UNSUITED && standing == STANDING_MISSES ? xstrdup("not as requested")
                                                                 : NULL;
}

static void join(struct group *group, const struct host *host)
{
    strings_add(&group->names, host->name);
    if (host->same_as)
        return;
    if (!host_was_read(host)) {
        /* A group of one status gives the cause for as long as its hosts agree on it. */
        char *failure = describe_failure(host);
        bool agreed = group->names.count == 1 || text_equal(group->text, failure);
        alloc_replace(&group->text, xstrdup(agreed ? failure : host_status_names[host->status]));
        free(failure);
    }
    group->free_gpus += host->free_gpus;
    for (size_t i = 0; i < host->machine.gpu_count; i++)
        group->idle_gpus += idle_gpu_is_held(host, &host->machine.gpus[i]);
}

struct snapshot fold_hosts(const struct snapshot *rows, const struct matches *matches,
                           enum fold_level level, size_t max_rows, int width, struct page *page)
{
    struct groups groups = {0};
    char **reasons = xcalloc(rows->count + 1, sizeof *reasons);
    bool any_usual = false;
    for (size_t i = 0; i < rows->count; i++)
        any_usual = any_usual || has_usual_vendor(rows->hosts[i]);
    for (size_t i = 0; i < rows->count; i++) {
        const struct host *host = rows->hosts[i];
        bool failed = !host_was_read(host) && host->status != HOST_PENDING;
        reasons[i] = reason_to_fold(host, matches_standing(matches, host), level, any_usual);
        if (reasons[i])
            join(group_of(&groups, reasons[i], failed ? STYLE_FAILED : STYLE_PLAIN), host);
    }
    /* A host that is alone in its group keeps its row, which says more in the same room. */
    struct snapshot kept = {.time = rows->time};
    struct group rest = {.text = xstrdup("further down the list"), .style = STYLE_PLAIN};
    size_t machines = 0;
    for (size_t i = 0; i < rows->count; i++) {
        struct host *host = rows->hosts[i];
        struct group *group = reasons[i] ? group_of(&groups, reasons[i], STYLE_PLAIN) : NULL;
        free(reasons[i]);
        if (group && group->names.count > 1)
            continue;
        bool beyond = level != FOLD_NOTHING && !host->cluster && machines++ >= max_rows &&
                      matches_standing(matches, host) != STANDING_PICKED;
        if (beyond && !group)
            join(&rest, host);
        else if (!beyond)
            *APPEND(kept.hosts, kept.count) = host;
        if (group && !beyond)
            strings_free(&group->names);
    }
    if (rest.names.count > 0)
        add_group(&rest, width, page);
    for (size_t i = 0; i < groups.count; i++)
        if (groups.all[i].names.count > 0)
            add_group(&groups.all[i], width, page);
    free(rest.text);
    strings_free(&rest.names);
    free_groups(&groups);
    free(reasons);
    return kept;
}

void fold_warnings(const struct snapshot *snapshot, int width, struct page *page)
{
    struct groups groups = {0};
    for (size_t i = 0; i < snapshot->count; i++) {
        const struct host *host = snapshot->hosts[i];
        for (size_t j = 0; j < host->warnings.count; j++) {
            char *text = xformat("%s%s", host->status == HOST_DEGRADED ? "degraded: " : "",
                                 host->warnings.items[j]);
            strings_add(&group_of(&groups, text, STYLE_NOTICE)->names, host->name);
            free(text);
        }
        if (notes_shortage(host))
            strings_add(&group_of(&groups, notes_shortage(host), STYLE_NOTICE)->names, host->name);
    }
    size_t shown = groups.count > MAX_WARNING_LINES ? MAX_WARNING_LINES - 1 : groups.count;
    for (size_t i = 0; i < shown; i++)
        add_group(&groups.all[i], width, page);
    if (shown < groups.count)
        line_add(page_add_line(page), STYLE_NOTICE, "and %zu more warnings", groups.count - shown);
    free_groups(&groups);
}
