/* What the names that Slurm sites give to GPU types and node features say about the hardware. */
#ifndef GPUFIND_FLEET_MODEL_H
#define GPUFIND_FLEET_MODEL_H

#include <stdbool.h>

#include "gpufind/fleet/vendor.h"

/* Where the MIG profile starts in a type such as "a100_1g.5gb"; NULL for a whole GPU's type. */
const char *model_mig_profile(const char *type);
/* Whether a node's feature names a GPU model, as "a100" and "gpu_rtx3090" do and "ib" does not. */
bool model_is_gpu_name(const char *feature);
/* The vendor of a type such as "a100" or "mi250x"; VENDOR_UNKNOWN if the name does not tell. */
enum vendor model_vendor(const char *type);

#endif
