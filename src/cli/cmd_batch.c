#include <errno.h>
#include <string.h>

#include "gpufind/base/clock.h"
#include "gpufind/base/file.h"
#include "gpufind/base/interrupt.h"
#include "gpufind/batch/report.h"
#include "gpufind/batch/runner.h"
#include "gpufind/cli/claiming.h"
#include "gpufind/cli/command.h"
#include "gpufind/cli/output.h"

static const double PROBE_INTERVAL = 2;
static const double DEFAULT_ALPHA = 0.9;
static const double HANDOVER_TIMEOUT = 60;

struct sweep {
    struct session session;
    struct batch_options options;
    struct jobfile file;
    struct journal journal;
    const char *path;
    char *identity;
};

static void tell(const char *sentence)
{
    output_note("%s", sentence);
}

static char *count_states(const struct batch *batch)
{
    static const enum job_state order[] = {JOB_SUCCEEDED, JOB_SKIPPED, JOB_FAILED, JOB_CANCELLED,
                                           JOB_UNKNOWN,   JOB_ACTIVE,  JOB_WAITING};
    struct buffer text = {0};
    for (size_t i = 0; i < COUNT_OF(order); i++)
        if (batch_count(batch, order[i]) > 0)
            buffer_item(&text, ", ", "%ld %s", batch_count(batch, order[i]),
                        job_state_names[order[i]]);
    return buffer_detach(&text);
}

static void show_progress(const struct batch *batch)
{
    char *states = count_states(batch);
    output_progress("%s; %s so far", states,
                    units_time((double)(long)(clock_wall() - batch->began)).text);
    free(states);
}

static void print_report(const struct options *options, const struct batch *batch)
{
    if (options->json) {
        output_json(report_write(batch));
        return;
    }
    struct report report = report_of(batch);
    char *states = count_states(batch);
    output_line("jobs        %s", states);
    free(states);
    if (batch->period_count == 0)
        return;
    output_line("makespan    %s", units_time(report.makespan).text);
    output_line("occupation  %.0f%% of %ld GPU%s", report.occupation_percent, report.gpus,
                text_plural(report.gpus));
    output_line("GPU-hours   %.4f used, %.4f idle", report.used_gpu_hours, report.idle_gpu_hours);
    output_line("mean wait   %s", units_time(report.mean_wait).text);
    output_line("mean run    %s", units_time(report.mean_run).text);
}

static int check_options(struct options *options)
{
    bool shares = options->policy != 0;
    if (options->arguments.count != 1)
        return output_fail(
            EXIT_USAGE, "give one file of commands, or - for standard input; choose hosts with -H");
    if (options->selection.cluster &&
        (shares || options->alpha_text || options->request.utilization_percent > 0))
        return output_fail(
            EXIT_USAGE,
            "Slurm does the placing on a cluster; leave out --policy, --alpha and --util");
    if (!shares && (options->alpha_text || options->request.utilization_percent > 0))
        return output_fail(
            EXIT_USAGE, "--alpha and --util bound sharing; add --policy pack or --policy spread");
    if (options->cancel && options->fresh)
        return output_fail(EXIT_USAGE,
                           "--cancel stops the batch and --fresh starts it; choose one");
    char *end = NULL;
    options->request.alpha =
        options->alpha_text ? strtod(options->alpha_text, &end) : DEFAULT_ALPHA;
    if ((end && *end) || !(options->request.alpha > 0 && options->request.alpha <= 1))
        return output_fail(EXIT_USAGE, "--alpha is a number above 0 and at most 1, such as 0.9");
    options->request.policy = POLICY_EXCLUSIVE + options->policy;
    return claiming_check_job_options(options);
}

static int check_lines(const struct sweep *sweep, const struct options *options)
{
    long whole = 0;
    long loads = 0;
    for (size_t i = 0; i < sweep->file.count; i++) {
        const struct job_line *line = &sweep->file.lines[i];
        if (!options->selection.cluster && line->request.nodes > 1)
            return output_fail(EXIT_USAGE,
                               "%s:%ld: outside Slurm a job runs on one host; hold several with: "
                               "gpufind claim --nodes",
                               sweep->path, line->number);
        if (options->selection.cluster && (line->request.share || line->request.mig))
            return output_fail(
                EXIT_USAGE,
                "%s:%ld: --share and --mig do not apply on a cluster; choose a type with --model",
                sweep->path, line->number);
        loads += line->request.utilization_percent > 0;
        whole += options->selection.cluster
                     ? line->request.memory_mib > 0
                     : options->policy != 0 && !request_joins(&line->request);
    }
    if (loads > 0 && options->policy == 0)
        output_note("the --util of %ld job%s has no effect, since no GPU is shared; see --policy",
                    loads, text_plural(loads));
    if (whole > 0 && options->selection.cluster)
        output_note("Slurm does not report GPU memory, so the -m of %ld job%s is not checked",
                    whole, text_plural(whole));
    else if (whole > 0)
        output_note("%ld job%s without -m will get whole GPUs; declare memory to share them", whole,
                    text_plural(whole));
    return EXIT_MET;
}

static int read_file(struct sweep *sweep, const struct options *options)
{
    struct buffer content = {0};
    struct error error;
    bool piped = text_equal(sweep->path, "-");
    bool valid = file_read_argument(sweep->path, JOBFILE_MAX_BYTES, &content, &error) &&
                 jobfile_parse(&sweep->file, sweep->path, buffer_text(&content), content.length,
                               &options->request, &error);
    char *absolute = piped ? NULL : realpath(sweep->path, NULL);
    /* What comes through a pipe has no path, so it is known by its text and where it runs. */
    sweep->identity = absolute ? absolute
                               : xformat("%s in %s", text_digest(buffer_text(&content)).text,
                                         sweep->options.setup.folder);
    sweep->options.name = absolute ? sweep->path : "batch";
    buffer_clear(&content);
    if (!valid && options->cancel && absolute) { /* the journal knows what runs */
        jobfile_free(&sweep->file);
        return EXIT_MET;
    }
    return valid ? check_lines(sweep, options) : output_fail(EXIT_USAGE, "%s", error.text);
}

static int open_journal(struct sweep *sweep, bool cancelling)
{
    struct error error;
    enum journal_access access = journal_open(&sweep->journal, sweep->identity, &error);
    for (double deadline = clock_now() + HANDOVER_TIMEOUT;
         cancelling && access == JOURNAL_IN_USE && clock_now() < deadline;) {
        journal_request_cancel(&sweep->journal);
        poll(NULL, 0, 50);
        journal_close(&sweep->journal);
        access = journal_open(&sweep->journal, sweep->identity, &error);
    }
    return access == JOURNAL_OPEN ? EXIT_MET : output_fail(EXIT_USAGE, "%s", error.text);
}

static int conclude(const struct sweep *sweep, const struct batch *batch, enum batch_end end)
{
    long open = batch_count_open(batch);
    if (end == BATCH_CANCELLED)
        return output_fail(EXIT_UNMET, "the batch was cancelled");
    if (open > 0 || end == BATCH_INTERRUPTED)
        output_note("%ld job%s may still run. The same command%s resumes; to stop: gpufind batch "
                    "--cancel %s",
                    open, text_plural(open), sweep->options.fresh ? ", without --fresh," : "",
                    sweep->path);
    if (end == BATCH_INTERRUPTED)
        return interrupt_status(interrupt_pending());
    if (end == BATCH_BROKEN)
        return output_fail(EXIT_USAGE, "%s", batch->error.text);
    if (end == BATCH_STRANDED) {
        int unread = session_report_unread(poller_snapshot(batch->poller));
        return unread != EXIT_MET ? unread : EXIT_UNMET;
    }
    return batch_count(batch, JOB_SUCCEEDED) + batch_count(batch, JOB_SKIPPED) ==
                   (long)sweep->file.count
               ? EXIT_MET
               : EXIT_UNMET;
}

static int cancel(struct sweep *sweep, struct batch *batch)
{
    if (batch_count(batch, JOB_ACTIVE) == 0)
        output_note("no job of %s was running", sweep->path);
    batch_cancel(batch);
    print_report(sweep->session.options, batch);
    for (size_t i = 0; i < batch->count; i++)
        if (batch_job_is_open(&batch->jobs[i]))
            return output_fail(
                EXIT_UNMET,
                "some jobs could not be stopped; run this again when their hosts answer");
    return EXIT_MET;
}

static int drive(struct sweep *sweep)
{
    const struct options *options = sweep->session.options;
    struct batch batch;
    if (options->cancel)
        poller_pause(sweep->session.poller, true);
    else
        session_gather(&sweep->session);
    interrupt_catch();
    batch_init(&batch, &sweep->options, &sweep->file, &sweep->journal, sweep->session.poller);
    int status = EXIT_MET;
    if (options->cancel) {
        status = cancel(sweep, &batch);
    } else {
        for (size_t i = 0; i < batch.count; i++)
            if (batch.jobs[i].state == JOB_SKIPPED)
                batch_tell(&batch, &batch.jobs[i],
                           "is SKIPPED: it succeeded in an earlier run (--fresh runs it again)");
        enum batch_end end = batch_run(&batch, show_progress);
        if (end != BATCH_CANCELLED) /* the canceller reports */
            print_report(options, &batch);
        status = conclude(sweep, &batch, end);
    }
    batch_free(&batch);
    return status;
}

static int run(struct options *options)
{
    struct sweep sweep = {.options = {.retries = options->retries,
                                      .max_gpus = options->max_gpus,
                                      .fresh = options->fresh,
                                      .on_cluster = options->selection.cluster != NULL,
                                      .slurm_options = &options->slurm_options,
                                      .tell = tell}};
    int status = check_options(options);
    if (status == EXIT_MET)
        status = claiming_job_setup(options, &sweep.options.setup);
    if (status == EXIT_MET) {
        sweep.path = options->arguments.items[0];
        status = read_file(&sweep, options);
    }
    if (status == EXIT_MET)
        status = options->cancel ? session_open(&sweep.session, options, PROBE_INTERVAL)
                                 : claiming_open(&sweep.session, options,
                                                 options->selection.cluster ? 0 : PROBE_INTERVAL);
    if (status == EXIT_MET)
        status = open_journal(&sweep, options->cancel);
    if (status == EXIT_MET)
        status = drive(&sweep);
    journal_close(&sweep.journal);
    jobfile_free(&sweep.file);
    job_setup_free(&sweep.options.setup);
    free(sweep.identity);
    return session_close(&sweep.session, status);
}

const struct command command_batch = {
    .name = "batch",
    .usage = "[OPTION...] FILE",
    .summary = "run a file of commands as GPUs come free; the same command resumes",
    .examples = "gpufind batch sweep.txt --max-gpus 8 --retries 1\n"
                "gpufind batch sweep.txt --fresh --policy pack -m 8G --util 30\n",
    .operands = OPERANDS_OWN,
    .topics = TOPICS_FLEET | TOPIC_REQUEST | TOPIC_JSON | TOPIC_SLURM | TOPIC_JOB | TOPIC_BATCH,
    .described = TOPIC_SLURM | TOPIC_JOB | TOPIC_BATCH,
    .run = run,
};
