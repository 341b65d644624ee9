/* What follows from a GPU's model, or from the kind of driver, beyond the figures. */
#ifndef GPUFIND_SOURCE_NVIDIA_MODELS_H
#define GPUFIND_SOURCE_NVIDIA_MODELS_H

#include "gpufind/base/sections.h"
#include "gpufind/fleet/host.h"

/* Marks the GPUs that cannot compute, the virtual ones, and those with unified memory. */
void nvidia_models_apply(const struct sections *output, struct host *host);

#endif
