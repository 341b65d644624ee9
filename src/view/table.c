#include "gpufind/view/table.h"

#include "gpufind/view/cells.h"
#include "gpufind/view/clusters.h"
#include "gpufind/view/detail.h"
#include "gpufind/view/grid.h"

enum { HOST, FREE, FREE_MEMORY, MINE, MODEL, GPUS, USERS };

static const struct column columns[] = {
    [HOST] = {"HOST"},
    [FREE] = {"FREE", .right = true},
    [FREE_MEMORY] = {"FREE MEM", .right = true, .droppable = 1},
    [MINE] = {"MINE", .right = true, .droppable = 3},
    [MODEL] = {"MODEL", .min_width = 9, .droppable = 2},
    [GPUS] = {"GPUS"},
    [USERS] = {"USERS", .min_width = 14, .droppable = 4},
};

static struct label gibibytes(long mib)
{
    return units_number(mib == UNKNOWN ? UNKNOWN : (mib + 512) / 1024, "");
}

static void add_gpus(struct line *cell, const struct host *host, bool with_memory)
{
    const int cell_width = 10;
    for (size_t i = 0; i < host->gpu_count; i++) {
        const struct gpu *gpu = &host->gpus[i];
        if (with_memory && i > 0)
            line_pad_to(cell, MAX((int)i * cell_width, cell->width + 1));
        cell_gpu_mark(cell, gpu);
        if (with_memory)
            line_add(cell, cell->spans[cell->count - 1].style, " %2s/%sG",
                     gibibytes(gpu->memory_used_mib).text, gibibytes(gpu->memory_total_mib).text);
    }
}

static void add_host(struct grid *grid, const struct host *host, double now, bool with_memory)
{
    struct line *cells = grid_add_row(grid);
    enum style style = cell_host_style(host);
    line_add(&cells[HOST], style, "%s", host->name);
    if (!host_was_read(host)) {
        cell_failure(grid_span(grid, FREE), host, now);
        return;
    }
    line_add(&cells[FREE], style, "%ld/%zu", host->free_gpus, host->gpu_count);
    cell_size(&cells[FREE_MEMORY], STYLE_PLAIN, host->free_memory_mib);
    cell_size(&cells[MINE], STYLE_MINE, host->user_memory_mib);
    cell_models(&cells[MODEL], host);
    add_gpus(&cells[GPUS], host, with_memory);
    cell_users(&cells[USERS], host);
}

static struct grid host_grid(const struct snapshot *snapshot, bool with_memory)
{
    struct grid grid = GRID(columns);
    grid.wraps = true;
    bool has_low = false;
    for (size_t i = 0; i < snapshot->count; i++)
        has_low = has_low ||
                  (snapshot->hosts[i]->priority == PRIORITY_LOW && !snapshot->hosts[i]->cluster);
    const struct host *previous = NULL;
    for (size_t i = 0; i < snapshot->count; i++) {
        const struct host *host = snapshot->hosts[i];
        if (host->cluster)
            continue;
        if (has_low && (!previous || host->priority != previous->priority)) {
            grid_add_row(&grid);
            line_add(grid_span(&grid, HOST), STYLE_DIM, "%s priority",
                     priority_names[host->priority]);
        }
        add_host(&grid, host, snapshot->time, with_memory);
        previous = host;
    }
    return grid;
}

static void add_hosts(const struct snapshot *snapshot, int width, struct page *page)
{
    struct grid grid = host_grid(snapshot, width < PAGE_UNLIMITED);
    if (grid_natural_width(&grid) > width) {
        grid_free(&grid);
        grid = host_grid(snapshot, false);
    }
    grid_finish_below(&grid, width, page);
    clusters_render_partitions(snapshot, width, page);
}

void table_render(const struct snapshot *snapshot, bool detailed, int width, struct page *page)
{
    if (detailed)
        detail_render(snapshot, width, page);
    else
        add_hosts(snapshot, width, page);
    page_add_line(page);
    cell_add_warnings(snapshot, width, page);
    struct line *last = page_add_line(page);
    cell_totals(last, snapshot);
    line_add(last, STYLE_PLAIN, ".");
    struct line legend = {0};
    if (!detailed)
        cell_legend(&legend, snapshot);
    if (last->width + 2 + legend.width > MIN(width, 100))
        last = page_add_line(page);
    else
        line_pad_to(last, last->width + 2);
    line_append(last, &legend, width);
    line_free(&legend);
}
