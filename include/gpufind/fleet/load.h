/* How hard a host's GPUs work, taken together. */
#ifndef GPUFIND_FLEET_LOAD_H
#define GPUFIND_FLEET_LOAD_H

#include "gpufind/fleet/host.h"

/* Each over the GPUs that report it, else UNKNOWN. For a cluster: allocated memory and GPUs. */
struct load {
    long memory_used_mib, memory_total_mib;
    long utilization_percent;
};

struct load load_of(const struct host *host);

#endif
