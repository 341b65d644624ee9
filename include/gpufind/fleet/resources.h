/* What a machine has besides GPUs. Each figure may be UNKNOWN, and each text NULL. */
#ifndef GPUFIND_FLEET_RESOURCES_H
#define GPUFIND_FLEET_RESOURCES_H

#include "gpufind/base/units.h"

struct resources {
    long cpus_total;
    long load_hundredths; /* the load average over one minute */
    long ram_total_mib, ram_available_mib;
    char *driver_version; /* NVIDIA's, or on a host with only AMD GPUs amdgpu's */
    char *cuda_version;   /* the newest that the driver supports, as "12.4" */
};

#define RESOURCES_UNKNOWN ((struct resources){UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, NULL, NULL})

/* A version such as "12" or "12.4" as a number that compares rightly; UNKNOWN for other text. */
long resources_parse_cuda(const char *text);
struct label resources_format_cuda(long version);

/* Cores less the load, to the nearest core; or UNKNOWN. */
long resources_idle_cpus(const struct resources *resources);
/* Whether the load is at least one and a half times the cores. */
bool resources_overloaded(const struct resources *resources);
/* Whether under 1G of RAM is available, or under 2% of it and under 8G. */
bool resources_out_of_memory(const struct resources *resources);

#endif
