/* Whether nvidia-smi's indices may be given to CUDA. */
#ifndef GPUFIND_SOURCE_NVIDIA_INDICES_H
#define GPUFIND_SOURCE_NVIDIA_INDICES_H

#include "gpufind/base/sections.h"
#include "gpufind/fleet/machine.h"

/* Sets `unsafe_indices` from what the source's script printed. */
void nvidia_indices_read(const struct sections *output, struct machine *machine);
/* Whether CUDA, under CUDA_DEVICE_ORDER=PCI_BUS_ID, surely numbers the GPUs as nvidia-smi does. */
bool nvidia_indices_are_cudas(const struct machine *machine);

#endif
