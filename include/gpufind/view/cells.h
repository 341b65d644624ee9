/* The pieces of a row that several views share. */
#ifndef GPUFIND_VIEW_CELLS_H
#define GPUFIND_VIEW_CELLS_H

#include "gpufind/fleet/snapshot.h"
#include "gpufind/view/page.h"

enum style cell_host_style(const struct host *host);
enum style cell_state_style(enum gpu_state state);

/* One character for the GPU's state. */
void cell_gpu_mark(struct line *cell, const struct gpu *gpu);
/* The meaning of the marks that the snapshot's GPUs have. */
void cell_legend(struct line *cell, const struct snapshot *snapshot);
/* Without the maker's name: "RTX 3090". */
const char *cell_short_model(const char *name);
/* Lists the GPUs' models without repeats. */
void cell_gpu_models(struct line *cell, const struct gpu *gpus, size_t count);
void cell_models(struct line *cell, const struct host *host);
void cell_users(struct line *cell, const struct host *host);
/* Writes a size, or "-" if there is nothing to show. */
void cell_size(struct line *cell, enum style style, long mib);
/* "9.2G/24G" */
void cell_memory(struct line *cell, long used_mib, long total_mib);
/* Why a host has no figures. */
void cell_failure(struct line *cell, const struct host *host, double now);
/* "6 of 12 GPUs free (50%) on 3 of 4 hosts" */
void cell_totals(struct line *cell, const struct snapshot *snapshot);

/* A line for each warning of each host. */
void cell_add_warnings(const struct snapshot *snapshot, int width, struct page *page);

#endif
