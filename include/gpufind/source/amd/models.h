/* What gpufind knows of AMD's models. */
#ifndef GPUFIND_SOURCE_AMD_MODELS_H
#define GPUFIND_SOURCE_AMD_MODELS_H

#include "gpufind/source/amd/nodes.h"

/* Such as "AMD Instinct MI210" or "AMD gfx1100". A partitioned card's name ends with its mode. */
char *amd_model_name(const struct amd_node *card);
/* Whether the model shares the host's RAM, of which sysfs does not report the GPU's use. */
bool amd_model_hides_memory_use(const struct amd_node *node);

#endif
