#include "gpufind/source/amd/output.h"

#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const names[] = {"nodes", "processes", "system", "owners"};
    struct sections output = fuzz_sections(data, size, names, COUNT_OF(names));
    struct host *host = host_new();
    amd_read(&output, host);
    assert(host_was_read(host) == (host->machine.gpu_count > 0));
    for (size_t i = 0; i < host->machine.gpu_count; i++) {
        struct gpu *gpu = &host->machine.gpus[i];
        assert(gpu->uuid && (i == 0 || gpu->index > gpu[-1].index));
        gpu->vendor = xstrdup("amd");
    }
    fuzz_use_host(host);
    sections_free(&output);
    return 0;
}
