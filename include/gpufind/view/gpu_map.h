/* A host's GPUs at one character each, which read without colour too. */
#ifndef GPUFIND_VIEW_GPU_MAP_H
#define GPUFIND_VIEW_GPU_MAP_H

#include "gpufind/view/matches.h"
#include "gpufind/view/page.h"

enum style gpu_map_state_style(enum gpu_state state);
/* "##..", or "52. 12#" for more GPUs than a screen of that width has room for. */
void gpu_map_add(struct line *cell, const struct host *host, const struct matches *matches,
                 int screen_width);
/* Each GPU's free memory, in the map's order and in columns of one width. */
void gpu_map_add_free_memory(struct line *cell, const struct host *host,
                             const struct matches *matches);
/* Adds the meaning of the marks in use to the page's last line, and wraps at `width`. */
void gpu_map_add_legend(const struct snapshot *snapshot, const struct matches *matches, int width,
                        struct page *page);

#endif
