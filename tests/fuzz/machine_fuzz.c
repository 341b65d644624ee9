#include "gpufind/source/machine/machine.h"

#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const names[] = {"cpus", "load", "ram"};
    struct sections output = fuzz_sections(data, size, names, COUNT_OF(names));
    struct host *host = host_new();
    machine_source.read(&(struct source_call){0}, &output, host);
    const struct resources *resources = &host->machine.resources;
    assert(resources->cpus_total == UNKNOWN || resources->cpus_total > 0);
    assert(resources_idle_cpus(resources) <= resources->cpus_total);
    machine_add_gpu(&host->machine, 0);
    host->status = HOST_OK;
    fuzz_use_host(host);
    sections_free(&output);
    return 0;
}
