/* Makes one host out of all that the nvidia-smi scripts printed. */
#ifndef GPUFIND_SOURCE_NVIDIA_OUTPUT_H
#define GPUFIND_SOURCE_NVIDIA_OUTPUT_H

#include "gpufind/base/sections.h"
#include "gpufind/fleet/host.h"

/* Which CSV queries could add to what the table gave. */
enum nvidia_need { NVIDIA_NEEDS_NOTHING, NVIDIA_NEEDS_APPS, NVIDIA_NEEDS_ALL };

/* Fills a new host, or fails it. `list` is the output of -L, and may be NULL. */
enum nvidia_need nvidia_read(const struct sections *output, const char *list, struct host *host);
/* Whether the host has no nvidia-smi at all. */
bool nvidia_is_missing(const struct sections *output);

#endif
