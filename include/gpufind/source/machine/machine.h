/* The source of a machine's cores, load and RAM. */
#ifndef GPUFIND_SOURCE_MACHINE_MACHINE_H
#define GPUFIND_SOURCE_MACHINE_MACHINE_H

#include "gpufind/source/source.h"

extern const struct source machine_source;

#endif
