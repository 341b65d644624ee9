/* The source that reads NVIDIA GPUs with nvidia-smi. */
#ifndef GPUFIND_SOURCE_NVIDIA_NVIDIA_H
#define GPUFIND_SOURCE_NVIDIA_NVIDIA_H

#include "gpufind/source/source.h"

extern const struct source nvidia_source;

#endif
