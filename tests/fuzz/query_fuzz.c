/* The parameters of a URL's query, once decoded: NAME=VALUE on each line. */
#include "gpufind/serve/query.h"

#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct strings lines = fuzz_lines(data, size);
    struct strings query = {0};
    for (size_t i = 0; i < lines.count; i++) {
        char *value = lines.items[i];
        strings_add(&query, strsep(&value, "="));
        strings_add(&query, value ? value : "");
    }
    struct request_options plain = {.request = REQUEST_DEFAULT};
    struct request_options form = plain;
    struct error error = {0};
    const char *parameter = NULL;
    bool valid = query_read(&query, &plain, &error);
    if (query_read_form(&query, &form, &parameter, &error)) {
        assert(valid && request_equal(&plain.request, &form.request));
        assert(form.request.gpus > 0 && form.request.needs.count == 0);
        free(request_describe(&form.request));
    } else {
        assert(parameter && *error.text);
    }
    option_group_free(&request_group, &plain);
    option_group_free(&request_group, &form);
    strings_free(&query);
    strings_free(&lines);
    return 0;
}
