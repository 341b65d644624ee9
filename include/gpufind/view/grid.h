/* A table of rows and columns that is fitted to a given width. */
#ifndef GPUFIND_VIEW_GRID_H
#define GPUFIND_VIEW_GRID_H

#include "gpufind/view/page.h"

enum { GRID_MAX_COLUMNS = 12 };

struct column {
    const char *title;
    bool right;
    int min_width; /* how narrow the column may get; 0 if it is never narrowed */
    int droppable; /* columns that do not fit are dropped, highest value first; 0 for never */
    bool optional; /* shown only if the whole grid fits without narrowing any column */
    /* For grid_add_filled_row: writes the column's cell from the row's subject. */
    void (*fill)(struct line *cell, const void *subject);
};

struct row {
    struct line cells[GRID_MAX_COLUMNS];
    size_t spanning; /* 1 + the index of the cell that runs to the right edge; 0 for none */
};

struct grid {
    const struct column *columns;
    size_t column_count;
    struct row *rows;
    size_t row_count;
    bool wraps;          /* a spanning cell that is too long wraps instead of being cut */
    bool keeps_optional; /* the optional columns stay, however narrow the width */
    int title_indent;    /* of the first title, to stand clear of marks before the cells */
};

#define GRID(column_table)                                                                         \
    ((struct grid){.columns = (column_table), .column_count = COUNT_OF(column_table)})

/* Returns the new row's cells, which are valid until the next row is added. */
struct line *grid_add_row(struct grid *grid);
/* Adds a row, and has each column's `fill` write its cell. */
void grid_add_filled_row(struct grid *grid, const void *subject);
/* Makes the last row's cell in `column` run to the right edge, and returns it. */
struct line *grid_span(struct grid *grid, size_t column);
/* Dims the row at `first` and all later ones. */
void grid_dim_from(struct grid *grid, size_t first);
int grid_natural_width(const struct grid *grid);
/* Adds the titles and the rows to `page`, and frees the grid. Empty columns are left out. */
void grid_finish(struct grid *grid, int width, struct page *page);
/*
 * Like grid_finish, but adds a blank line first unless the page is empty. Adds nothing if the grid
 * has no rows.
 */
void grid_finish_below(struct grid *grid, int width, struct page *page);
void grid_free(struct grid *grid);

#endif
