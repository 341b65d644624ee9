#include "gpufind/fleet/claim.h"

#include "gpufind/base/text.h"

const char *const claim_kind_names[] = {"claim", "job", NULL};

bool claim_covers(const struct claim *claim, const struct gpu *gpu,
                  const struct mig_device *instance)
{
    if (strings_contain(&claim->uuids, gpu->uuid) ||
        (instance && strings_contain(&claim->uuids, instance->uuid)))
        return true;
    /* Where -L failed, the index is the best guess, and better than calling the GPU free. */
    return !gpu->uuid &&
           (strings_contain(&claim->indices, units_number(gpu->index, "").text) ||
            (instance &&
             strings_contain(&claim->indices,
                             units_label("%ld.%ld", gpu->index, instance->index).text)));
}

bool claim_is_mine(const struct claim *claim, const struct host *host)
{
    return text_equal(claim->user, text_or(host->account, host->login));
}

bool claim_holds(const struct claim *claim, const struct host *host)
{
    return claim->start <= host->judged;
}

bool claim_overlaps(const struct claim *claim, double from, double until)
{
    return claim->start < until && from < claim->end;
}

const struct claim *claim_on(const struct host *host, const struct gpu *gpu,
                             const struct mig_device *instance)
{
    for (size_t i = 0; i < host->claim_count; i++)
        if (claim_holds(&host->claims[i], host) && claim_covers(&host->claims[i], gpu, instance))
            return &host->claims[i];
    return NULL;
}

const struct claim *claim_by_file(const struct host *host, const char *file)
{
    for (size_t i = 0; i < host->claim_count; i++)
        if (text_equal(host->claims[i].file, file))
            return &host->claims[i];
    return NULL;
}
