#include "gpufind/view/cells.h"

#include <string.h>

#include "gpufind/base/clock.h"
#include "gpufind/base/text.h"
#include "gpufind/fleet/activity.h"

enum { MARK_MINE = GPU_FREE + 1, MARK_COUNT };

static const struct {
    char character;
    enum style style;
} marks[MARK_COUNT] = {
    [GPU_FREE] = {'.', STYLE_FREE},      [GPU_BUSY] = {'#', STYLE_PLAIN},
    [MARK_MINE] = {'@', STYLE_MINE},     [GPU_CLAIMED] = {'c', STYLE_NOTICE},
    [GPU_MIG] = {'m', STYLE_PLAIN},      [GPU_UNAVAILABLE] = {'x', STYLE_DIM},
    [GPU_UNKNOWN] = {'?', STYLE_NOTICE}, [GPU_ERROR] = {'!', STYLE_FAILED},
};

enum style cell_host_style(const struct host *host)
{
    if (host->status == HOST_PENDING)
        return STYLE_DIM;
    if (host->status != HOST_OK)
        return STYLE_FAILED;
    if (host->free_gpus > 0 && host->free_gpus == host_gpu_total(host))
        return STYLE_FREE;
    return host->user_memory_mib != 0 ? STYLE_MINE : STYLE_PLAIN;
}

enum style cell_state_style(enum gpu_state state)
{
    return marks[state].style;
}

static size_t mark_of(const struct gpu *gpu)
{
    for (size_t i = 0; gpu->state == GPU_BUSY && i < gpu->process_count; i++)
        if (gpu->processes[i].mine && !gpu->processes[i].desktop)
            return MARK_MINE;
    return gpu->state;
}

void cell_gpu_mark(struct line *cell, const struct gpu *gpu)
{
    line_add(cell, marks[mark_of(gpu)].style, "%c", marks[mark_of(gpu)].character);
}

void cell_legend(struct line *cell, const struct snapshot *snapshot)
{
    static const size_t order[] = {GPU_FREE, GPU_BUSY,        MARK_MINE,   GPU_CLAIMED,
                                   GPU_MIG,  GPU_UNAVAILABLE, GPU_UNKNOWN, GPU_ERROR};
    bool used[MARK_COUNT] = {false};
    for (size_t i = 0; i < snapshot->count; i++)
        for (size_t j = 0; j < snapshot->hosts[i]->machine.gpu_count; j++)
            used[mark_of(&snapshot->hosts[i]->machine.gpus[j])] = true;
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        if (!used[order[i]])
            continue;
        line_item(cell, "  ", marks[order[i]].style, "%c", marks[order[i]].character);
        line_add(cell, STYLE_DIM, " %s",
                 order[i] == MARK_MINE ? "mine" : gpu_state_names[order[i]]);
    }
}

const char *cell_short_model(const char *name)
{
    static const char *const brands[] = {"NVIDIA ", "GeForce ", "Tesla "};
    name = text_or(name, "?");
    for (size_t i = 0; i < COUNT_OF(brands); i++)
        if (text_starts(name, brands[i]) && name[strlen(brands[i])] != '.')
            name += strlen(brands[i]);
    return name;
}

static void add_once(struct line *cell, struct strings *seen, const char *separator,
                     const char *item, enum style style)
{
    if (strings_contain(seen, item))
        return;
    strings_add(seen, item);
    line_item(cell, separator, style, "%s", item);
}

void cell_gpu_models(struct line *cell, const struct gpu *gpus, size_t count)
{
    struct strings seen = {0};
    for (size_t i = 0; i < count; i++)
        if (!gpus[i].faulty && gpus[i].name)
            add_once(cell, &seen, ", ", cell_short_model(gpus[i].name), STYLE_PLAIN);
    strings_free(&seen);
}

void cell_models(struct line *cell, const struct host *host)
{
    cell_gpu_models(cell, host->machine.gpus, host->machine.gpu_count);
    struct strings seen = {0};
    for (size_t i = 0; host->cluster && i < host->cluster->partition_count; i++)
        for (size_t j = 0; j < host->cluster->partitions[i].models.count; j++)
            add_once(cell, &seen, ", ", host->cluster->partitions[i].models.items[j], STYLE_PLAIN);
    strings_free(&seen);
}

void cell_users(struct line *cell, const struct host *host)
{
    struct strings seen = {0};
    bool hidden = false;
    for (size_t i = 0; i < host->machine.gpu_count; i++) {
        const struct gpu *gpu = &host->machine.gpus[i];
        bool listed = false;
        for (size_t j = 0; j < gpu->process_count; j++) {
            const struct process *process = &gpu->processes[j];
            if (process->desktop)
                continue;
            listed = true;
            hidden = hidden || !process->user;
            if (process->user)
                add_once(cell, &seen, " ", process->user, process->mine ? STYLE_MINE : STYLE_PLAIN);
        }
        hidden = hidden || activity_all_hidden_memory(gpu) > 0 ||
                 (!listed && gpu->state == GPU_BUSY &&
                  gpu->memory_used_mib >= host->rules.memory_threshold_mib);
    }
    for (size_t i = 0; i < host->machine.claim_count; i++) {
        const struct claim *claim = &host->machine.claims[i];
        char *user =
            xformat("%s(%s)", claim->user,
                    host_claim_holds(host, claim) ? claim_kind_names[claim->kind] : "booked");
        if (claim->kind != CLAIM_FOR_JOB || !strings_contain(&seen, claim->user))
            add_once(cell, &seen, " ", user, STYLE_NOTICE);
        free(user);
    }
    if (hidden)
        add_once(cell, &seen, " ", "unknown", STYLE_DIM);
    strings_free(&seen);
}

void cell_size(struct line *cell, enum style style, long mib)
{
    line_add(cell, mib == 0 ? STYLE_DIM : style, "%s", mib == 0 ? "-" : units_size(mib).text);
}

void cell_memory(struct line *cell, long used_mib, long total_mib)
{
    line_add(cell, STYLE_PLAIN, "%s/%s", units_size(used_mib).text, units_size(total_mib).text);
}

void cell_failure(struct line *cell, const struct host *host, double now)
{
    line_add(cell, cell_host_style(host), "%s%s%s", host_status_names[host->status],
             host->error ? ": " : "", text_or(host->error, ""));
    const struct host *seen = host->last_seen;
    if (seen)
        line_add(cell, STYLE_DIM, " (last seen %s ago, %ld/%ld free)",
                 units_time((double)(long)MAX(now - seen->updated, 1)).text, seen->free_gpus,
                 host_gpu_total(seen));
    if (host->down_since > 0 && host->status != HOST_AUTH && host->status != HOST_KEY)
        line_add(cell, STYLE_DIM, " (down since %s)", clock_format_local(host->down_since).text);
}

void cell_totals(struct line *cell, const struct snapshot *snapshot)
{
    struct totals totals = snapshot_totals(snapshot);
    line_add(cell, STYLE_BOLD, "%ld of %ld GPU%s free", totals.free_gpus, totals.gpus,
             text_plural(totals.gpus));
    if (totals.gpus > 0)
        line_add(cell, STYLE_PLAIN, " (%ld%%)", units_percent(totals.free_gpus, totals.gpus));
    line_add(cell, STYLE_PLAIN, " on %ld of %ld host%s", totals.hosts_read, totals.hosts,
             text_plural(totals.hosts));
    if (totals.free_instances > 0)
        line_add(cell, STYLE_PLAIN, ", and %ld MIG instance%s", totals.free_instances,
                 text_plural(totals.free_instances));
}

void cell_add_warnings(const struct snapshot *snapshot, int width, struct page *page)
{
    for (size_t i = 0; i < snapshot->count; i++) {
        const struct host *host = snapshot->hosts[i];
        for (size_t j = 0; j < host->warnings.count; j++) {
            line_add(page_add_line(page), STYLE_NOTICE, "%s%s: ", host->name,
                     host->status == HOST_DEGRADED ? " is degraded" : "");
            page_wrap(page, STYLE_NOTICE, host->warnings.items[j], 2, width);
        }
    }
}
