#include "gpufind/base/range.h"

#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    enum { LIMIT = 500 };
    char *list = xstrndup((const char *)data, size);
    struct strings names = {0};
    range_expand(list, LIMIT, &names, &(struct error){0});
    assert(names.count <= LIMIT);
    strings_free(&names);
    free(list);
    return 0;
}
