/* A batch as a host lists it: the roster's heads and lines, and the labels of its jobs' records. */
#include "gpufind/batch/host_records.h"
#include "gpufind/batch/listed_batch.h"
#include "gpufind/view/differences.h"

#include "fuzz.h"

static const struct target *no_target(void *context, const char *host)
{
    (void)context, (void)host;
    return NULL;
}

static void use_batch(struct listed_batch *batch)
{
    listed_batch_judge(batch);
    for (size_t i = 0; batch->state == LISTED_SUCCEEDED && i < batch->count; i++)
        assert(batch->lines[i].state != LINE_FAILED && batch->lines[i].state != LINE_WAITING);
    struct listed_job row = listed_batch_row(batch);
    fuzz_use_jobs(&(struct listed_jobs){&row, 1});
    listed_job_clear(&row);
    free(json_finish(listed_batch_write(batch), false));

    struct jobfile file = listed_batch_file(batch);
    struct strings commands = {0};
    for (size_t i = 0; i < file.count; i++) {
        strings_add(&commands, file.lines[i].command);
        free(job_line_title(&file.lines[i]));
        free(job_line_log_path(&file.lines[i], batch->head.name, file.lines[i].number, "ab12"));
    }
    free(differences_reduce(&commands));
    host_records_identify(&batch->jobs, batch->head.name, batch->head.file, &file);
    strings_free(&commands);
    jobfile_free(&file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const names[] = {"rosters", "lines", "now", "records", "jobs"};
    setenv("XDG_STATE_HOME", "/nonexistent", 1); /* judging looks for the batch's journal */
    struct remote remote = {.target = no_target, .wall = fuzz_time};
    struct listing_host host = {
        .name = (char *)"gpu1",
        .task = {.ran = true, .output = fuzz_sections(data, size, names, COUNT_OF(names))}};
    struct listing listing = {.remote = &remote, .hosts = &host, .count = 1};
    struct listed_batches batches = listed_batches_collect(&listing);
    for (size_t i = 0; i < batches.count; i++) {
        struct listed_batch *batch = &batches.items[i];
        use_batch(batch);
        batch->jobs = listing_collect(&listing);
        if (listed_batch_read_lines(batch, &host.task))
            use_batch(batch);
    }
    listed_batches_free(&batches);
    sections_free(&host.task.output);
    return 0;
}
