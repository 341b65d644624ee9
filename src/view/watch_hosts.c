#include "gpufind/view/watch_hosts.h"

#include <math.h>

#include "gpufind/fleet/fit.h"
#include "gpufind/fleet/load.h"
#include "gpufind/view/cells.h"
#include "gpufind/view/gauge.h"
#include "gpufind/view/grid.h"

enum { HOST, FREE, GPUS, MEMORY, UTILIZATION, HISTORY, FREE_MEMORY, MODEL, USERS };

static const struct column columns[] = {
    [HOST] = {"   HOST", .min_width = 19},
    [FREE] = {"FREE", .right = true},
    [GPUS] = {"GPUS", .min_width = 8, .droppable = 1},
    [MEMORY] = {"MEMORY", .droppable = 2},
    [UTILIZATION] = {"UTIL", .droppable = 3},
    [HISTORY] = {"HISTORY", .droppable = 4},
    [FREE_MEMORY] = {"FREE MEM", .right = true, .droppable = 7},
    [MODEL] = {"MODEL", .min_width = 8, .droppable = 6},
    [USERS] = {"USERS", .min_width = 7, .droppable = 5},
};

static int gauge_width(int width)
{
    return MIN(MAX((width - 50) / 6, 5), 24);
}

static void add_figures(struct line *cells, const struct watch *watch, const struct host *host,
                        int width)
{
    struct load load = load_of(host);
    gauge_bar(&cells[MEMORY], units_percent(load.memory_used_mib, load.memory_total_mib),
              gauge_width(width), watch->unicode);
    gauge_bar(&cells[UTILIZATION], load.utilization_percent, gauge_width(width), watch->unicode);
    cell_models(&cells[MODEL], host);
    cell_users(&cells[USERS], host);
}

static void add_read_host(struct line *cells, const struct watch *watch, const struct host *host,
                          int width)
{
    line_add(&cells[FREE], cell_host_style(host), "%ld/%ld", host->free_gpus, host_gpu_total(host));
    if (host->cluster)
        line_add(&cells[GPUS], STYLE_DIM, "Slurm");
    for (size_t i = 0; i < host->machine.gpu_count; i++)
        cell_gpu_mark(&cells[GPUS], &host->machine.gpus[i]);
    cell_size(&cells[FREE_MEMORY], STYLE_PLAIN, host->free_memory_mib);
    gauge_history(&cells[HISTORY], history_of(&watch->history, host->name), gauge_width(width) + 2,
                  watch->unicode);
    add_figures(cells, watch, host, width);
}

/* A stale host shows its last figures dimmed, and no count of free GPUs. */
static void add_stale_host(struct line *cells, const struct watch *watch, const struct host *seen,
                           double age, int width)
{
    line_add(&cells[FREE], STYLE_DIM, "?/%ld", host_gpu_total(seen));
    line_add(&cells[GPUS], STYLE_DIM, "%s old", units_time(ceil(age)).text);
    add_figures(cells, watch, seen, width);
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        line_restyle(&cells[i], STYLE_DIM);
}

static void add_host(struct grid *grid, const struct watch *watch, const struct host *host,
                     double now, int width)
{
    bool selected = (long)grid->row_count == watch->cursor;
    bool fits = watch->request && fit_host(host, watch->request);
    struct line *cells = grid_add_row(grid);
    line_add(&cells[HOST], STYLE_BOLD, "%c%c ", selected ? '>' : ' ', fits ? '*' : ' ');
    line_add(&cells[HOST], fits ? STYLE_MATCH : cell_host_style(host), "%s", host->name);
    line_add(&cells[HOST], STYLE_DIM, "%s", host->priority == PRIORITY_LOW ? " low" : "");
    double age = host->last_seen ? fmax(now - host->last_seen->updated, 0) : INFINITY;
    if (host->same_as) {
        line_add(grid_span(grid, FREE), STYLE_DIM, "same as %s", host->same_as);
    } else if (host_was_read(host)) {
        add_read_host(cells, watch, host, width);
    } else if (age <= (double)host->rules.expire_seconds) {
        add_stale_host(cells, watch, host->last_seen, age, width);
        line_add(&cells[HISTORY], STYLE_FAILED, "%.7s", host_status_names[host->status]);
    } else {
        struct line *cell = grid_span(grid, FREE);
        line_add(cell, STYLE_FAILED, "%s", host->status == HOST_PENDING ? "" : "down, ");
        cell_failure(cell, host, now);
    }
}

void watch_hosts_render(const struct watch *watch, const struct snapshot *rows, int width,
                        struct page *page)
{
    struct grid grid = GRID(columns);
    for (size_t i = 0; i < rows->count; i++)
        add_host(&grid, watch, rows->hosts[i], rows->time, width);
    grid_finish(&grid, width, page);
}
