#include "gpufind/fleet/resources.h"

#include "gpufind/base/alloc.h"
#include "gpufind/base/regex.h"

enum { MINORS_IN_MAJOR = 100 };

long resources_parse_cuda(const char *text)
{
    /* A toolkit's third number asks nothing more of the driver. */
    static struct pattern version = {.source = "^([1-9]\\d?)(?:\\.(\\d{1,2})(?:\\.\\d+)?)?$"};
    struct match match;
    if (!pattern_match(&version, text, &match))
        return UNKNOWN;
    return match_number(&match, 1) * MINORS_IN_MAJOR + MAX(match_number(&match, 2), 0);
}

struct label resources_format_cuda(long version)
{
    return units_label("%ld.%ld", version / MINORS_IN_MAJOR, version % MINORS_IN_MAJOR);
}

static bool knows_load(const struct resources *resources)
{
    return resources->cpus_total > 0 && resources->load_hundredths != UNKNOWN;
}

long resources_idle_cpus(const struct resources *resources)
{
    if (!knows_load(resources))
        return UNKNOWN;
    return MAX(resources->cpus_total - (resources->load_hundredths + 50) / 100, 0);
}

bool resources_overloaded(const struct resources *resources)
{
    return knows_load(resources) && resources->load_hundredths >= resources->cpus_total * 150;
}

bool resources_out_of_memory(const struct resources *resources)
{
    long min_mib = MIN(MAX(resources->ram_total_mib / 50, 1024), 8192);
    return resources->ram_available_mib != UNKNOWN && resources->ram_available_mib < min_mib;
}
