#include "gpufind/base/escapes.h"
#include "gpufind/base/text.h"
#include "gpufind/job/listing.h"
#include "gpufind/sync/download.h"

#include "fuzz.h"

static const struct target *no_target(void *context, const char *host)
{
    (void)context, (void)host;
    return NULL;
}

static void filter_as_log(const uint8_t *data, size_t size)
{
    struct buffer raw = {0};
    struct buffer safe = {0};
    buffer_add_bytes(&raw, data, size);
    escapes_filter(&raw, &safe);
    for (const char *at = buffer_text(&safe); (at = strchr(at, '\033')); at++)
        assert(at[1] == '[' && strchr("mKA", at[2 + strspn(at + 2, "0123456789;:")]));
    buffer_clear(&raw);
    buffer_clear(&safe);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const names[] = {"now", "records", "queue", "jobs"};
    struct remote remote = {.target = no_target, .wall = fuzz_time};
    struct listing_host host = {
        .name = (char *)"gpu1",
        .task = {.ran = true, .output = fuzz_sections(data, size, names, COUNT_OF(names))}};
    struct listed_jobs jobs =
        listing_collect(&(struct listing){.remote = &remote, .hosts = &host, .count = 1});
    listed_jobs_sort(&jobs);
    listed_jobs_select(&jobs, "a", &(struct error){0});
    for (size_t i = 0; i < jobs.count; i++)
        for (size_t j = 0; j < listed_job_part_count(&jobs.items[i]); j++)
            assert(listed_job_part(&jobs.items[i], j)->id &&
                   text_equal(listed_job_part(&jobs.items[i], j)->host, "gpu1"));
    for (size_t i = 0; i < jobs.count; i++)
        download_check_paths(&jobs.items[i], &(struct strings){(char *[]){"../out"}, 1},
                             &(struct error){0});
    fuzz_use_jobs(&jobs);
    listed_jobs_free(&jobs);
    sections_free(&host.task.output);
    filter_as_log(data, size);
    return 0;
}
