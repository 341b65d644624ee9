/* The cache, and the document of --from, which holds the same records. */
#include "gpufind/poll/cache.h"

#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct host *host = cache_parse((const char *)data, size);
    if (host)
        fuzz_use_host(host);
    json_t *document = json_loadb((const char *)data, size, 0, NULL);
    struct snapshot snapshot;
    document_read(document, &snapshot, &(struct error){0});
    for (size_t i = 0; i < snapshot.count; i++)
        fuzz_use_host(snapshot.hosts[i]);
    free(snapshot.hosts);
    json_decref(document);
    return 0;
}
