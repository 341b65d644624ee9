#include "gpufind/source/slurm/output.h"

#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const names[] = {"nodes", "partitions", "reservations",
                                        "jobs",  "config",     "topology",
                                        "user",  "names",      "configured"};
    struct sections output = fuzz_sections(data, size, names, COUNT_OF(names));
    for (size_t i = 0; i < COUNT_OF(names); i++)
        sections_add(&output, units_label("%s-status", names[i]).text, "0", 1);
    struct strings chosen = {.items = (char *[]){"gpu"}, .count = size % 4 == 0};
    struct host *host = host_new();
    slurm_read(&output,
               &(struct slurm_options){.stamp = "stamp", .login = "me", .partitions = &chosen},
               host);
    fuzz_use_host(host);
    sections_free(&output);
    return 0;
}
