/* Turns the sections that amd_read.sh printed into GPUs. */
#ifndef GPUFIND_SOURCE_AMD_OUTPUT_H
#define GPUFIND_SOURCE_AMD_OUTPUT_H

#include "gpufind/base/sections.h"
#include "gpufind/fleet/host.h"

/*
 * Adds the discrete GPUs under HIP's indices, and sets the status to HOST_OK if there are any.
 * Returns how many integrated GPUs it left out.
 */
size_t amd_read(const struct sections *output, struct host *host);

#endif
