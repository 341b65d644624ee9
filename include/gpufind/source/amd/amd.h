/* The source of AMD GPUs, which reads sysfs and so needs neither ROCm nor root. */
#ifndef GPUFIND_SOURCE_AMD_AMD_H
#define GPUFIND_SOURCE_AMD_AMD_H

#include "gpufind/source/source.h"

extern const struct source amd_source;

#endif
