/*
 * `run --retries` for an attached job. Its wrapper decides whether a try is the last, and otherwise
 * leaves a pending record, which this client keeps alive until it has started the next try.
 */
#include <sys/stat.h>
#include <unistd.h>

#include "gpufind/base/interrupt.h"
#include "gpufind/cli/job_listing.h"
#include "gpufind/cli/job_search.h"
#include "gpufind/cli/output.h"
#include "gpufind/cli/run.h"
#include "gpufind/place/place.h"

static const char OBSTACLE[] = "it is attached";

int run_check_retries(const struct run *run)
{
    const struct run_options *options = run->options;
    if (options->retries == 0)
        return EXIT_MET;
    if (run->executor->scheduler)
        return output_fail(EXIT_USAGE, "on Slurm only a batch retries; use gpufind batch --slurm "
                                       "--retries with a file of one line");
    if (options->request.request.nodes > 1)
        return output_fail(EXIT_USAGE, "a job on several hosts cannot be retried; leave out "
                                       "--retries, or use torchrun's --max-restarts");
    struct stat input;
    if (!options->detach && !options->dry_run && fstat(STDIN_FILENO, &input) == 0 &&
        (S_ISFIFO(input.st_mode) || S_ISREG(input.st_mode)))
        return output_fail(EXIT_USAGE, "a retry would miss the input that the first try has read; "
                                       "let the job open its file, and add </dev/null");
    return EXIT_MET;
}

void run_prefer_other_hosts(struct run *run, struct request *request)
{
    if (run->failed_on.count == 0)
        return;
    const struct snapshot *snapshot = session_gather(&run->session);
    strings_free(&run->avoided);
    for (size_t i = 0; i < snapshot->count; i++) {
        const struct host *host = snapshot->hosts[i];
        for (size_t j = 0; j < host->machine.gpu_count; j++)
            if (strings_contain(&run->failed_on, host->name) && host->machine.gpus[j].uuid)
                strings_add(&run->avoided, host->machine.gpus[j].uuid);
    }
    request->avoided = &run->avoided;
    if (run->options->claim || !place_possible(snapshot, request))
        request->avoided = NULL;
}

void run_prepare_retry(struct run *run)
{
    if (run->setup.retries == 0)
        return;
    struct job_description record = run_describe_pending(run, run->assignment.host, OBSTACLE);
    alloc_replace(&run->setup.pending,
                  json_finish(record_write(&job_description_schema, &record), false));
    record_clear(&job_description_schema, &record);
}

/* False in doubt, since a job whose result is unknown may have done its work. */
static bool is_pending_again(struct run *run)
{
    struct listing listing;
    struct listed_jobs jobs =
        job_listing_ask(&run->session, &(struct strings){&run->assignment.host, 1},
                        (struct listing_query){&(struct strings){&run->job.id, 1}}, &listing);
    const struct listed_job *job = listed_jobs_find(&jobs, run->job.id);
    bool is_pending = job && job->pending;
    listed_jobs_free(&jobs);
    listing_free(&listing);
    return is_pending;
}

/* The host of the first failure keeps the record, so that a kill always finds this client there. */
static void keep_record(struct run *run)
{
    const char *host = run->assignment.host;
    if (!run->after.id) {
        after_record(&run->after, run->job.id, run_describe_pending(run, host, OBSTACLE));
        run->after.keeps_success = true;
    } else if (!text_equal(host, run->after.description.host)) {
        struct task task = {0};
        pending_remove(&task, poller_remote(run->session.poller), host, run->job.id);
        session_await_task(&run->session, &task);
        task_clear(&task);
    }
    run->after.next_renewal = 0;
}

bool run_wants_retry(struct run *run, int status)
{
    if (!run->has_ended || status == 0 || run->setup.failures >= run->setup.retries ||
        !is_pending_again(run))
        return false;
    keep_record(run);
    if (interrupt_has_arrived() || !run_renew_record(run))
        return false;
    strings_add_once(&run->failed_on, run->assignment.host);
    run->setup.failures++;
    run->has_job_status = run->has_ended = false;
    output_note("try %ld of %ld failed on %s with status %d; trying again", run->setup.failures,
                run->setup.retries + 1, run->assignment.host, status);
    return true;
}
