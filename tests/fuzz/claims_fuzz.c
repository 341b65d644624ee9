#include "gpufind/source/claims/claims.h"

#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const names[] = {"claims", "change"};
    struct sections output = fuzz_sections(data, size, names, COUNT_OF(names));
    struct host *host = host_new();
    host->status = HOST_OK;
    host->judged = 1800000000;
    host->rules.max_claim_gpus = host->rules.max_claim_seconds = 1;
    host_add_gpu(host, 0)->uuid = xstrdup("GPU-a");
    host_add_gpu(host, 1)->memory_used_mib = 0;
    claims_read(&output, host->judged, host);
    claims_changed(&output, &(struct error){0});
    for (size_t i = 0; i < host->claim_count; i++)
        assert(host->claims[i].end >= host->judged &&
               host->claims[i].end < host->judged + 3.0 * 365 * DAY);
    fuzz_use_host(host);
    sections_free(&output);
    return 0;
}
