/* A host's GPUs by nvidia-smi: the scripts to run there, and what their output means. */
#ifndef GPUFIND_SOURCE_NVIDIA_NVIDIA_H
#define GPUFIND_SOURCE_NVIDIA_NVIDIA_H

#include "gpufind/base/buffer.h"
#include "gpufind/base/sections.h"
#include "gpufind/fleet/host.h"

enum { NVIDIA_OUTPUT_LIMIT = 1 << 20 };

/* What a second script could add to the table. */
enum nvidia_need { NVIDIA_NEEDS_NOTHING, NVIDIA_NEEDS_APPS, NVIDIA_NEEDS_ALL };

struct nvidia_options {
    const char *program; /* NULL to search for it */
    bool want_list;
    bool was_stuck; /* the last call did not return */
};

void nvidia_add_table_script(struct buffer *script, const struct nvidia_options *options);
void nvidia_add_query_script(struct buffer *script, const struct nvidia_options *options,
                             enum nvidia_need need);

/* Fills a new host from the output of either or both scripts; it is then read or failed. */
enum nvidia_need nvidia_read(const struct sections *output, struct host *host);

#endif
