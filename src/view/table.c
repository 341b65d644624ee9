#include "gpufind/view/table.h"

#include "gpufind/view/cells.h"
#include "gpufind/view/clusters.h"
#include "gpufind/view/detail.h"
#include "gpufind/view/grid.h"

/* The subject of a row. */
struct host_row {
    const struct host *host;
    bool with_memory; /* there is room for each GPU's memory */
};

static const struct host *host_of(const void *row)
{
    return ((const struct host_row *)row)->host;
}

static void fill_name(struct line *cell, const void *row)
{
    line_add(cell, cell_host_style(host_of(row)), "%s", host_of(row)->name);
}

static void fill_free(struct line *cell, const void *row)
{
    const struct host *host = host_of(row);
    line_add(cell, cell_host_style(host), "%ld/%zu", host->free_gpus, host->machine.gpu_count);
}

static void fill_free_memory(struct line *cell, const void *row)
{
    cell_size(cell, STYLE_PLAIN, host_of(row)->free_memory_mib);
}

static void fill_mine(struct line *cell, const void *row)
{
    cell_size(cell, STYLE_MINE, host_of(row)->user_memory_mib);
}

static void fill_models(struct line *cell, const void *row)
{
    cell_models(cell, host_of(row));
}

static void fill_users(struct line *cell, const void *row)
{
    cell_users(cell, host_of(row));
}

static struct label gibibytes(long mib)
{
    return units_number(mib == UNKNOWN ? UNKNOWN : (mib + 512) / 1024, "");
}

static void fill_gpus(struct line *cell, const void *row)
{
    const struct host *host = host_of(row);
    bool with_memory = ((const struct host_row *)row)->with_memory;
    const int cell_width = 10;
    for (size_t i = 0; i < host->machine.gpu_count; i++) {
        const struct gpu *gpu = &host->machine.gpus[i];
        if (with_memory && i > 0)
            line_pad_to(cell, MAX((int)i * cell_width, cell->width + 1));
        cell_gpu_mark(cell, gpu);
        if (with_memory)
            line_add(cell, cell->spans[cell->count - 1].style, " %2s/%sG",
                     gibibytes(gpu_used_memory(gpu)).text, gibibytes(gpu_total_memory(gpu)).text);
    }
}

static const struct column columns[] = {
    {"HOST", .fill = fill_name},
    {"FREE", .fill = fill_free, .right = true},
    {"FREE MEM", .fill = fill_free_memory, .right = true, .droppable = 1},
    {"MINE", .fill = fill_mine, .right = true, .droppable = 3},
    {"MODEL", .fill = fill_models, .min_width = 9, .droppable = 2},
    {"GPUS", .fill = fill_gpus},
    {"USERS", .fill = fill_users, .min_width = 14, .droppable = 4},
};

static void add_host(struct grid *grid, const struct host *host, double now, bool with_memory)
{
    struct host_row row = {host, with_memory};
    if (host->same_as) {
        fill_name(grid_add_row(grid), &row);
        line_add(grid_span(grid, 1), STYLE_DIM, "same as %s", host->same_as);
        return;
    }
    if (host_was_read(host)) {
        grid_add_filled_row(grid, &row);
        return;
    }
    fill_name(grid_add_row(grid), &row);
    cell_failure(grid_span(grid, 1), host, now);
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
            line_add(grid_span(&grid, 0), STYLE_DIM, "%s priority", priority_names[host->priority]);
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
