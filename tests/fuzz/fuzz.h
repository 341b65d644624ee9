/* What the fuzz targets share. Each is one LLVMFuzzerTestOneInput, for libFuzzer or replay.c. */
#ifndef GPUFIND_TESTS_FUZZ_H
#define GPUFIND_TESTS_FUZZ_H

#include <assert.h>
#include <stdint.h>
#include <string.h>

#include "gpufind/base/sections.h"
#include "gpufind/fleet/activity.h"
#include "gpufind/fleet/document.h"
#include "gpufind/fleet/document_read.h"
#include "gpufind/fleet/judge.h"
#include "gpufind/job/repeat.h"
#include "gpufind/place/explain/nearest.h"
#include "gpufind/place/place.h"
#include "gpufind/view/jobs.h"
#include "gpufind/view/metrics.h"
#include "gpufind/view/table.h"
#include "gpufind/view/users.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Form feeds divide the input into a script's parts, which get `names` in order. */
static inline struct sections fuzz_sections(const uint8_t *data, size_t size,
                                            const char *const *names, size_t count)
{
    struct sections output = {0};
    for (size_t i = 0, at = 0; i < count && at <= size; i++) {
        const uint8_t *end = memchr(data + at, '\f', size - at);
        size_t length = end ? (size_t)(end - data) - at : size - at;
        sections_add(&output, names[i], (const char *)data + at, length);
        at += length + 1;
    }
    return output;
}

/* The input's lines that are not empty. */
static inline struct strings fuzz_lines(const uint8_t *data, size_t size)
{
    char *text = xstrndup((const char *)data, size);
    struct strings lines = {0};
    strings_split(&lines, text, "\n");
    free(text);
    return lines;
}

static inline double fuzz_time(void)
{
    return 1800000000;
}

/* Takes jobs through all that shows them. */
static inline void fuzz_use_jobs(const struct listed_jobs *jobs)
{
    struct snapshot snapshot = {.time = fuzz_time()};
    struct page page = {0};
    struct strings missing = {0};
    jobs_render(jobs, &snapshot, 80, &page);
    for (size_t i = 0; i < jobs->count; i++) {
        jobs_render_one(&jobs->items[i], &snapshot, 40, &page);
        free(repeat_command(&jobs->items[i], &missing));
    }
    strings_free(&missing);
    page_free(&page);
    free(json_finish(jobs_write(jobs, &snapshot), false));
}

/* Takes a parsed host through all that follows parsing, and frees it. */
static inline void fuzz_use_host(struct host *host)
{
    alloc_replace(&host->name, xstrdup("fuzzed"));
    activity_mark_desktop(host, NULL);
    judge_host(host);
    for (size_t i = 0; i < host->machine.gpu_count; i++)
        assert(host->machine.gpus[i].state != GPU_FREE ||
               !(host->machine.gpus[i].faulty || host->machine.gpus[i].mig));
    struct snapshot snapshot = {.time = 1800000000, .hosts = &host, .count = 1};
    struct page page = {0};
    struct table_options folded = {.request = &REQUEST_DEFAULT, .width = 80, .height = 3};
    struct table_options detailed = {.detailed = true, .width = 40, .height = PAGE_UNLIMITED};
    table_render(&snapshot, &folded, &page);
    table_render(&snapshot, &detailed, &page);
    users_render(&snapshot, 80, &page);
    page_free(&page);
    struct strings sentences = {0};
    nearest_explain(&snapshot, &(struct request){.gpus = 2, .nodes = 1, .memory_mib = 9000},
                    &sentences);
    strings_free(&sentences);
    free(metrics_render(&snapshot, &REQUEST_DEFAULT));
    char *text = document_write(&snapshot, false);
    json_t *document = json_loads(text, 0, NULL);
    assert(document);
    json_decref(document);
    free(text);
    host_free(host);
}

#endif
