#include "gpufind/batch/dispatch.h"
#include "gpufind/fleet/partition.h"

/* Slurm's MaxArraySize, unless a site changes it. */
enum { MAX_TASKS = 1000 };

struct array {
    struct token id;
    struct job *jobs[MAX_TASKS];
    struct launch tasks[MAX_TASKS];
    size_t count;
    struct strings texts; /* what the tasks point to */
};

static const char *keep(struct array *array, char *text)
{
    strings_adopt(&array->texts, text);
    return text;
}

static void add_task(struct batch *batch, struct array *array, struct job *job, const char *cluster)
{
    const char *id = keep(array, xformat("%s-%zu", array->id.text, array->count));
    struct launch *task = &array->tasks[array->count];
    *task = (struct launch){.setup = &batch->options->setup,
                            .host = cluster,
                            .command = keep(array, batch_command(job)),
                            .id = id,
                            .log = keep(array, batch_log_path(batch, job, id))};
    array->jobs[array->count++] = job;
    struct job_attempt attempt = {.key = (char *)job->key,
                                  .id = (char *)id,
                                  .host = (char *)cluster,
                                  .on_cluster = true,
                                  .log = (char *)task->log,
                                  .exit_status = UNKNOWN};
    for (long i = 0; i < job->line->request.gpus * job->line->request.nodes; i++)
        strings_adopt(&attempt.devices, xformat("%s/%ld", id, i));
    batch_open_attempt(batch, job, &attempt);
    strings_free(&attempt.devices);
}

static void submit(struct batch *batch, struct array *array, struct strings *options)
{
    const struct request *request = &array->jobs[0]->line->request;
    struct label throttle =
        units_label("%%%ld", batch->options->max_gpus / (request->gpus * request->nodes));
    strings_adopt(options, xformat("--job-name=gpufind-%s", array->id.text));
    strings_adopt(options, xformat("--array=0-%zu%s", array->count - 1,
                                   batch->options->max_gpus > 0 ? throttle.text : ""));
    strings_extend(options, batch->options->slurm_options);
    char *slurm_job = NULL;
    struct error error;
    enum launch_result result =
        batch_sync(batch)
            ? launch_array(batch->poller, array->tasks, array->count, options, &slurm_job, &error)
            : LAUNCH_UNKNOWN;
    if (result == LAUNCH_REFUSED &&
        (text_has(error.text, "timed out") || text_has(error.text, "Zero Bytes")))
        result = LAUNCH_UNKNOWN; /* Slurm may have taken it all the same; its queue will tell */
    for (size_t i = 0; result != LAUNCH_UNKNOWN && i < array->count; i++) {
        struct job_attempt attempt = *batch_attempt(batch, array->jobs[i]);
        attempt.slurm_job = slurm_job;
        if (result == LAUNCH_DONE) {
            batch_open_attempt(batch, array->jobs[i], &attempt);
            batch_tell(batch, array->jobs[i], "submitted as %s_%zu; log %s", slurm_job, i,
                       array->tasks[i].log);
        } else {
            batch_void_attempt(batch, array->jobs[i]);
            batch_refuse(batch, array->jobs[i], error.text);
        }
    }
    free(slurm_job);
}

static bool find_offer(struct batch *batch, struct job *job, struct partition_choice *choice)
{
    const struct request *request = &job->line->request;
    if (batch->options->max_gpus > 0 && request->gpus * request->nodes > batch->options->max_gpus) {
        batch_refuse(batch, job, "it can never fit under --max-gpus");
        return false;
    }
    if (partition_choose_or_queue(poller_snapshot(batch->poller), request, choice))
        return true;
    char *wanted = request_describe(request);
    char *reason = xformat("no partition could ever give %s", wanted);
    batch_refuse(batch, job, reason);
    free(reason);
    free(wanted);
    return false;
}

bool dispatch_to_cluster(struct batch *batch)
{
    /* Slurm's cap is for one array, so under a cap they go one after another. */
    bool capped_out = batch->options->max_gpus > 0 && batch_count_open(batch) > 0;
    size_t first = 0;
    while (first < batch->count && batch->jobs[first].state != JOB_WAITING)
        first++;
    if (first == batch->count || capped_out ||
        snapshot_totals(poller_snapshot(batch->poller)).hosts_read == 0)
        return false;
    struct partition_choice choice;
    if (!find_offer(batch, &batch->jobs[first], &choice))
        return true;
    const struct request *request = &batch->jobs[first].line->request;
    struct strings options = {0};
    partition_options(&choice, request, &options);
    struct array *array = xcalloc(1, sizeof *array);
    array->id = text_random();
    const char *cluster = keep(array, xstrdup(choice.cluster->name));
    for (size_t i = first; i < batch->count && array->count < MAX_TASKS; i++)
        if (batch->jobs[i].state == JOB_WAITING &&
            request_equal(&batch->jobs[i].line->request, request))
            add_task(batch, array, &batch->jobs[i], cluster);
    submit(batch, array, &options);
    strings_free(&array->texts);
    strings_free(&options);
    free(array);
    return true;
}
