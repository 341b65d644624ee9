#include "gpufind/fleet/headroom.h"

#include "gpufind/base/text.h"

static char *lacks_cuda(const struct request *request, const struct resources *resources)
{
    if (request->cuda == 0 || request->cuda <= resources_parse_cuda(resources->cuda_version))
        return NULL;
    return resources->cuda_version
               ? xformat("has a driver for CUDA %s at most", resources->cuda_version)
               : xstrdup("does not say which CUDA its driver supports");
}

static char *lacks_cpus(const struct request *request, long cpus)
{
    if (request->cpus <= MAX(cpus, 0))
        return NULL;
    return cpus == UNKNOWN ? xstrdup("does not report its idle cores")
                           : xformat("has only %ld idle core%s", cpus, text_plural(cpus));
}

static char *lacks_ram(const struct request *request, long mib)
{
    if (request->ram_mib <= MAX(mib, 0))
        return NULL;
    return mib == UNKNOWN ? xstrdup("does not report its available RAM")
                          : xformat("has only %s of RAM available", units_size(mib).text);
}

static char *find_shortage(const struct request *request, const struct resources *resources,
                           bool when_idle)
{
    char *shortage = lacks_cuda(request, resources);
    if (!shortage)
        shortage =
            lacks_cpus(request, when_idle ? resources->cpus_total : resources_idle_cpus(resources));
    if (!shortage)
        shortage =
            lacks_ram(request, when_idle ? resources->ram_total_mib : resources->ram_available_mib);
    return shortage;
}

char *headroom_shortage(const struct request *request, const struct host *host)
{
    return find_shortage(request, &host->machine.resources, request->ahead);
}

bool headroom_could_suffice(const struct request *request, const struct host *host)
{
    char *shortage = find_shortage(request, &host->machine.resources, true);
    bool suffices = shortage == NULL;
    free(shortage);
    return suffices;
}

bool headroom_is_exhausted(const struct host *host)
{
    return resources_overloaded(&host->machine.resources) ||
           resources_out_of_memory(&host->machine.resources);
}
