#include "gpufind/view/detail.h"

#include "gpufind/base/text.h"
#include "gpufind/view/cells.h"
#include "gpufind/view/claims.h"
#include "gpufind/view/clusters.h"
#include "gpufind/view/grid.h"

enum { GPU, STATE, MEMORY, UTILIZATION, TEMPERATURE, POWER, MODEL };

static const struct column columns[] = {
    [GPU] = {"GPU", .right = true},
    [STATE] = {"STATE"},
    [MEMORY] = {"MEMORY", .right = true},
    [UTILIZATION] = {"UTIL", .right = true},
    [TEMPERATURE] = {"TEMP", .right = true, .droppable = 1},
    [POWER] = {"POWER", .right = true, .droppable = 2},
    [MODEL] = {"MODEL", .min_width = 9},
};

static void add_process(struct grid *grid, const struct process *process)
{
    enum style style = process->mine ? STYLE_MINE : STYLE_PLAIN;
    grid_add_row(grid);
    struct line *cell = grid_span(grid, STATE);
    line_add(cell, process->desktop ? STYLE_DIM : style, "  %-10s %5s",
             text_or(process->user, "unknown"), units_size(process->memory_mib).text);
    line_add(cell, STYLE_DIM, "  %6s  pid %-7ld ", units_time((double)process->age_seconds).text,
             process->pid);
    line_add(cell, process->desktop ? STYLE_DIM : STYLE_PLAIN, "%s", text_or(process->name, "?"));
}

static void add_reason(struct grid *grid, const char *reason)
{
    if (!reason)
        return;
    grid_add_row(grid);
    line_add(grid_span(grid, STATE), STYLE_DIM, "  %s", reason);
}

static bool runs_in(const struct process *process, const struct mig_device *instance)
{
    return process->gi == instance->gi && process->ci == instance->ci;
}

static void add_instance(struct grid *grid, const struct gpu *gpu,
                         const struct mig_device *instance)
{
    struct line *cells = grid_add_row(grid);
    line_add(&cells[GPU], STYLE_PLAIN, "%ld.%ld", gpu->index, instance->index);
    line_add(&cells[STATE], cell_state_style(instance->state), "%s",
             gpu_state_names[instance->state]);
    cell_memory(&cells[MEMORY], instance->memory_used_mib, instance->memory_total_mib);
    line_add(&cells[MODEL], STYLE_PLAIN, "MIG %s", text_or(instance->profile, "instance"));
    add_reason(grid, instance->reason);
    for (size_t i = 0; i < gpu->process_count; i++)
        if (runs_in(&gpu->processes[i], instance))
            add_process(grid, &gpu->processes[i]);
}

static void add_gpu(struct grid *grid, const struct gpu *gpu)
{
    struct line *cells = grid_add_row(grid);
    line_add(&cells[GPU], STYLE_PLAIN, "%ld", gpu->index);
    line_add(&cells[STATE], cell_state_style(gpu->state), "%s", gpu_state_names[gpu->state]);
    cell_memory(&cells[MEMORY], gpu_used_memory(gpu), gpu_total_memory(gpu));
    line_add(&cells[UTILIZATION], STYLE_PLAIN, "%s",
             units_number(gpu->utilization_percent, "%").text);
    line_add(&cells[TEMPERATURE], STYLE_PLAIN, "%s",
             units_number(gpu->temperature_celsius, "C").text);
    line_add(&cells[POWER], STYLE_PLAIN, "%s/%s", units_number(gpu->power_watts, "").text,
             units_number(gpu->power_limit_watts, "W").text);
    line_add(&cells[MODEL], STYLE_PLAIN, "%s", cell_short_model(gpu->name));
    add_reason(grid, gpu->reason);
    for (size_t i = 0; i < gpu->process_count; i++) {
        bool in_instance = false;
        for (size_t j = 0; j < gpu->mig_count; j++)
            in_instance = in_instance || runs_in(&gpu->processes[i], &gpu->mig_devices[j]);
        if (!in_instance)
            add_process(grid, &gpu->processes[i]);
    }
    for (size_t i = 0; i < gpu->mig_count; i++)
        add_instance(grid, gpu, &gpu->mig_devices[i]);
}

static void add_host(struct grid *grid, const struct host *host, double now)
{
    grid_add_row(grid);
    struct line *heading = grid_span(grid, GPU);
    line_add(heading, cell_host_style(host) == STYLE_PLAIN ? STYLE_BOLD : cell_host_style(host),
             "%s  ", host->name);
    if (host->same_as)
        line_add(heading, STYLE_DIM, "same as %s", host->same_as);
    else if (host_was_read(host))
        line_add(heading, STYLE_PLAIN, "%ld/%zu free, %s priority", host->free_gpus,
                 host->machine.gpu_count, priority_names[host->priority]);
    else
        cell_failure(heading, host, now);
    for (size_t i = 0; i < host->machine.gpu_count; i++)
        add_gpu(grid, &host->machine.gpus[i]);
}

void detail_render(const struct snapshot *snapshot, int width, struct page *page)
{
    struct grid grid = GRID(columns);
    grid.wraps = true;
    for (size_t i = 0; i < snapshot->count; i++)
        if (!snapshot->hosts[i]->cluster)
            add_host(&grid, snapshot->hosts[i], snapshot->time);
    grid_finish_below(&grid, width, page);
    claims_render(snapshot, width, page);
    clusters_render_partitions(snapshot, width, page);
    clusters_render_nodes(snapshot, width, page);
}
