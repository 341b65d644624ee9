#include "gpufind/config/load.h"
#include "gpufind/config/parse.h"

#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct config config;
    struct error error;
    config_init(&config);
    config.path = xstrdup("f");
    if (config_parse(&config, "f", (const char *)data, size, &error))
        config_select(&config, &(struct selection){0}, &error);
    for (size_t i = 0; i < config.target_count; i++) {
        const char *host = config.targets[i].destination.host;
        assert(!host || (host[0] != '-' && !strpbrk(host, " \t\n'\"`$;&|<>(){}*?!\\")));
    }
    config_free(&config);
    return 0;
}
