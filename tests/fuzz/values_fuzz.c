/* Each line as the value of --time, --needs, --disk, --link, --model, --exclude and the like. */
#include "gpufind/config/need_values.h"
#include "gpufind/config/time_limit.h"
#include "gpufind/executor/slurm/slurm_options.h"
#include "gpufind/place/exclusion.h"
#include "gpufind/place/model_filter.h"
#include "gpufind/sync/links.h"

#include "fuzz.h"

static void read_links(const struct strings *values, struct needs *needs)
{
    struct job_setup setup = {0};
    if (links_read(values, &setup, &(struct error){0}))
        links_add_needs(&setup, "store", needs, &(struct error){0});
    for (size_t i = 0; i < setup.link_names.count; i++) {
        char *path = xformat("/%s/", setup.link_names.items[i]);
        assert(!strstr(path, "/../") && !strstr(path, "/./") && !strstr(path, "//"));
        free(path);
    }
    job_setup_free(&setup);
}

static void read_value(const char *value, struct needs *needs)
{
    struct error error;
    long seconds = 0;
    if (time_limit_parse(value, &seconds, &error))
        assert(seconds >= 0 && seconds <= 367L * DAY);
    need_values_add_path(needs, value, &error);
    need_values_add_disk(needs, value, &error);
    struct model_filter *filter = model_filter_parse(value, &error);
    if (filter) {
        struct gpu gpu = {.name = (char *)"NVIDIA A100-SXM4-80GB", .memory_total_mib = 81920};
        model_filter_matches(filter, "rtx_3090");
        model_filter_matches_gpu(filter, &gpu, NULL);
    }
    model_filter_free(filter);
    char *host = exclusion_host(value);
    exclusion_matches(host, "me@gpu01.lab:2222");
    exclusion_matches("gpu0*", host);
    free(host);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct strings values = fuzz_lines(data, size);
    struct request request = REQUEST_DEFAULT;
    for (size_t i = 0; i < values.count; i++)
        read_value(values.items[i], &request.needs);
    read_links(&values, &request.needs);
    for (size_t i = 0; i < request.needs.count; i++)
        assert(strspn(request.needs.items[i].path, "/~") > 0);
    free(request_describe(&request));
    slurm_options_terms(&request, &values);
    slurm_options_defer(&values);
    needs_free(&request.needs);
    strings_free(&values);
    return 0;
}
