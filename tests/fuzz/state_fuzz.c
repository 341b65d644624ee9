/* A state file, as the cache of jobs. A project's approval goes through the same reader. */
#include <unistd.h>

#include "gpufind/base/file.h"
#include "gpufind/job/job_cache.h"

#include "fuzz.h"

static const struct target *any_target(void *context, const char *host)
{
    static const struct target target;
    (void)context, (void)host;
    return &target;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char folder[] = "/dev/shm/gpufind-fuzz.XXXXXX"; /* a disk would slow the fuzzer down */
    bool is_made = mkdtemp(folder) != NULL;
    setenv("XDG_CACHE_HOME", folder, 1);
    char *path = file_user_path("XDG_CACHE_HOME", ".cache", "jobs.json");
    char *text = xstrndup((const char *)data, size);
    is_made = is_made && file_replace(path, text, &(struct error){0});
    assert(is_made);

    struct listed_jobs jobs = {0};
    job_cache_update(&(struct listing){.remote = &(struct remote){.target = any_target}}, &jobs);
    for (size_t i = 0; i < jobs.count; i++)
        assert(jobs.items[i].host && jobs.items[i].state == LISTED_UNKNOWN);
    listed_jobs_sort(&jobs);
    fuzz_use_jobs(&jobs);
    listed_jobs_free(&jobs);

    unlink(path);
    *strrchr(path, '/') = '\0';
    rmdir(path);
    rmdir(folder);
    free(text);
    free(path);
    return 0;
}
