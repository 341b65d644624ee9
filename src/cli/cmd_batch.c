#include <poll.h>

#include "gpufind/base/clock.h"
#include "gpufind/base/file.h"
#include "gpufind/base/interrupt.h"
#include "gpufind/base/text.h"
#include "gpufind/batch/batch.h"
#include "gpufind/batch/jobfile.h"
#include "gpufind/batch/journal.h"
#include "gpufind/batch/report.h"
#include "gpufind/batch/runner.h"
#include "gpufind/cli/claiming.h"
#include "gpufind/cli/command.h"
#include "gpufind/cli/job_start.h"
#include "gpufind/cli/option_groups.h"
#include "gpufind/cli/output.h"
#include "gpufind/cli/session.h"
#include "gpufind/cli/verdict.h"
#include "gpufind/config/request_options.h"
#include "gpufind/job/executor.h"
#include "gpufind/job/executors.h"
#include "gpufind/job/job.h"
#include "gpufind/poll/poller.h"

static const double PROBE_INTERVAL = 2;
static const double DEFAULT_ALPHA = 0.9;
static const double HANDOVER_TIMEOUT = 60;

static const double TICK = 0.1;

struct batch_options {
    struct session_options session;
    struct request_options request;
    struct job_options job;
    unsigned policy; /* enum policy, counted from POLICY_EXCLUSIVE */
    const char *alpha;
    long retries, max_gpus;
    bool fresh, cancel, json;
};

/* The state of one invocation of `gpufind batch`. */
struct batch_call {
    const struct batch_options *options;
    const char *path;
    char *identity; /* names the journal */
    struct session session;
    struct batch_settings settings;
    struct jobfile file;
    struct journal journal;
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
        if (batch->counts[order[i]] > 0)
            buffer_item(&text, ", ", "%ld %s", batch->counts[order[i]], job_state_names[order[i]]);
    return buffer_detach(&text);
}

static void show_progress(const struct batch *batch)
{
    char *states = count_states(batch);
    output_progress("%s; %s so far", states,
                    units_time((double)(long)(clock_wall() - batch->began)).text);
    free(states);
}

static void print_report(const struct batch_options *options, const struct batch *batch)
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

/* Completes the request that every line starts from. */
static int check_options(struct batch_options *options, const struct executor *executor)
{
    struct request *request = &options->request.request;
    bool shares = options->policy != 0;
    bool bounds_sharing = options->alpha || request->utilization_percent > 0;
    if (executor->scheduler && (shares || bounds_sharing))
        return output_fail(
            EXIT_USAGE, "%s does the placing on a cluster; leave out --policy, --alpha and --util",
            executor->scheduler);
    if (!shares && bounds_sharing)
        return output_fail(
            EXIT_USAGE, "--alpha and --util bound sharing; add --policy pack or --policy spread");
    if (options->cancel && options->fresh)
        return output_fail(EXIT_USAGE,
                           "--cancel stops the batch and --fresh starts it; choose one");
    char *end = NULL;
    request->alpha = options->alpha ? strtod(options->alpha, &end) : DEFAULT_ALPHA;
    if ((end && *end) || !(request->alpha > 0 && request->alpha <= 1))
        return output_fail(EXIT_USAGE, "--alpha is a number above 0 and at most 1, such as 0.9");
    request->policy = POLICY_EXCLUSIVE + options->policy;
    return EXIT_MET;
}

static int check_lines(const struct batch_call *call)
{
    const struct executor *executor = call->settings.executor;
    bool shares = call->options->policy != 0;
    long with_load = 0;
    long with_memory = 0;
    long unshared = 0;
    for (size_t i = 0; i < call->file.count; i++) {
        const struct job_line *line = &call->file.lines[i];
        struct error error;
        if (!executor->check_request(&line->request, &error))
            return output_fail(EXIT_USAGE, "%s:%ld: %s", call->path, line->number, error.text);
        with_load += line->request.utilization_percent > 0;
        with_memory += line->request.memory_mib > 0;
        unshared += !request_joins(&line->request);
    }
    if (with_load > 0 && !shares)
        output_note("the --util of %ld job%s has no effect, since no GPU is shared; see --policy",
                    with_load, text_plural(with_load));
    if (with_memory > 0 && executor->scheduler)
        output_note("%s does not report GPU memory, so the -m of %ld job%s is not checked",
                    executor->scheduler, with_memory, text_plural(with_memory));
    if (unshared > 0 && shares)
        output_note("%ld job%s without -m will get whole GPUs; declare memory to share them",
                    unshared, text_plural(unshared));
    return EXIT_MET;
}

static int read_file(struct batch_call *call)
{
    const struct batch_options *options = call->options;
    struct buffer content = {0};
    struct error error;
    bool piped = text_equal(call->path, "-");
    bool valid = file_read_argument(call->path, JOBFILE_MAX_BYTES, &content, &error) &&
                 jobfile_parse(&call->file, call->path, buffer_text(&content), content.length,
                               &options->request.request, &error);
    char *absolute = piped ? NULL : realpath(call->path, NULL);
    /* A batch from a pipe has no path, so its text and its folder identify it. */
    call->identity = absolute ? absolute
                              : xformat("%s in %s", text_digest(buffer_text(&content)).text,
                                        call->settings.setup.folder);
    call->settings.name = absolute ? call->path : "batch";
    buffer_clear(&content);
    if (!valid && options->cancel && absolute) { /* --cancel needs only the journal */
        jobfile_free(&call->file);
        return EXIT_MET;
    }
    return valid ? check_lines(call) : output_fail(EXIT_USAGE, "%s", error.text);
}

static int open_journal(struct batch_call *call, bool cancelling)
{
    struct error error;
    enum journal_access access = journal_open(&call->journal, call->identity, &error);
    for (double deadline = clock_now() + HANDOVER_TIMEOUT;
         cancelling && access == JOURNAL_IN_USE && clock_now() < deadline;) {
        journal_request_cancel(&call->journal);
        poll(NULL, 0, 50);
        journal_close(&call->journal);
        access = journal_open(&call->journal, call->identity, &error);
    }
    return access == JOURNAL_OPEN ? EXIT_MET : output_fail(EXIT_USAGE, "%s", error.text);
}

static void note_open_jobs(const struct batch_call *call, long open)
{
    struct buffer file = {0};
    if (call->path[0] == '-' && call->path[1])
        buffer_add(&file, "-- ");
    buffer_add_quoted(&file, call->path);
    output_note("%ld job%s may still run. The same command%s resumes; to stop: gpufind batch "
                "--cancel %s",
                open, text_plural(open), call->settings.fresh ? ", without --fresh," : "",
                file.data);
    buffer_clear(&file);
}

static int conclude(const struct batch_call *call, const struct batch *batch, enum batch_end end)
{
    long open = batch->counts[JOB_ACTIVE] + batch->counts[JOB_UNKNOWN];
    if (end == BATCH_CANCELLED)
        return output_fail(EXIT_UNMET, "the batch was cancelled");
    if (open > 0 || end == BATCH_INTERRUPTED)
        note_open_jobs(call, open);
    if (end == BATCH_INTERRUPTED)
        return interrupt_status(interrupt_pending());
    if (end == BATCH_BROKEN)
        return output_fail(EXIT_USAGE, "%s", batch->error.text);
    if (end == BATCH_STRANDED) {
        int unread = verdict_on_hosts(poller_snapshot(call->session.poller));
        return unread != EXIT_MET ? unread : EXIT_UNMET;
    }
    return batch->counts[JOB_SUCCEEDED] + batch->counts[JOB_SKIPPED] == (long)call->file.count
               ? EXIT_MET
               : EXIT_UNMET;
}

static enum batch_end run_to_end(struct batch_call *call, struct runner *runner)
{
    enum batch_end end = BATCH_GOES_ON;
    for (bool news = true; (end = runner_step(runner, news, interrupt_pending())) == BATCH_GOES_ON;
         news = poller_step(call->session.poller, clock_now() + TICK, -1))
        if (!call->options->cancel)
            show_progress(runner->batch);
    return end;
}

static int cancel_jobs(struct batch_call *call, struct batch *batch)
{
    if (batch->counts[JOB_ACTIVE] == 0)
        output_note("no job of %s was running", call->path);
    struct runner runner;
    runner_start_cancelling(&runner, batch);
    run_to_end(call, &runner);
    print_report(call->options, batch);
    if (batch->open_count > 0)
        return output_fail(
            EXIT_UNMET, "some jobs could not be stopped; run this again when their hosts answer");
    return EXIT_MET;
}

static int run_jobs(struct batch_call *call, struct batch *batch)
{
    for (size_t i = 0; i < batch->count; i++)
        if (batch->jobs[i].state == JOB_SKIPPED)
            batch_tell(batch, &batch->jobs[i],
                       "is SKIPPED: it succeeded in an earlier run (--fresh runs it again)");
    struct runner runner;
    runner_start(&runner, batch);
    enum batch_end end = run_to_end(call, &runner);
    if (end != BATCH_CANCELLED) /* the gpufind that cancels prints the report */
        print_report(call->options, batch);
    return conclude(call, batch, end);
}

static int drive(struct batch_call *call)
{
    if (call->options->cancel)
        poller_pause(call->session.poller, true);
    else
        session_gather(&call->session);
    interrupt_catch();
    struct batch batch;
    batch_init(&batch, &call->settings, &call->file, &call->journal,
               poller_remote(call->session.poller));
    int status = (call->options->cancel ? cancel_jobs : run_jobs)(call, &batch);
    batch_free(&batch);
    return status;
}

static int open_session(struct batch_call *call, struct session_options *options)
{
    /* The jobs to cancel may be on hosts of any kind. */
    if (call->options->cancel)
        return session_open(&call->session, options,
                            (struct poll_options){.interval = PROBE_INTERVAL, .brief = true});
    /* A scheduler keeps its own queue, so its free GPUs need no watching. */
    return claiming_open(&call->session, options,
                         call->settings.executor->scheduler ? 0 : PROBE_INTERVAL);
}

static int run(void *given, const struct operands *operands)
{
    if (operands->words.count != 1)
        return output_fail(
            EXIT_USAGE, "give one file of commands, or - for standard input; choose hosts with -H");
    struct batch_options *options = given;
    const struct executor *executor = executor_for(selection_kind(&options->session.selection));
    struct batch_call call = {.options = options,
                              .path = operands->words.items[0],
                              .settings = {.executor = executor,
                                           .retries = options->retries,
                                           .max_gpus = options->max_gpus,
                                           .fresh = options->fresh,
                                           .tell = tell}};
    int status = check_options(options, executor);
    if (status == EXIT_MET)
        status = job_start_setup(&options->job, executor, &options->request.request, true,
                                 &call.settings.setup);
    if (status == EXIT_MET)
        status = read_file(&call);
    if (status == EXIT_MET)
        status = open_session(&call, &options->session);
    if (status == EXIT_MET)
        status = open_journal(&call, options->cancel);
    if (status == EXIT_MET)
        status = drive(&call);
    journal_close(&call.journal);
    jobfile_free(&call.file);
    job_setup_free(&call.settings.setup);
    free(call.identity);
    return session_close(&call.session, status);
}

#define AT(member) offsetof(struct batch_options, member)

// clang-format off
static const struct option_spec specs[] = {
    {"max-gpus", 0, "N", OPTION_COUNT, AT(max_gpus), "take at most N GPUs at once"},
    {"retries", 0, "N", OPTION_REPEATS, AT(retries), "run a failed job up to N more times (0)"},
    {"cancel", 0, NULL, OPTION_FLAG, AT(cancel), "stop the file's running and waiting jobs"},
    {"fresh", 0, NULL, OPTION_FLAG, AT(fresh), "also run the jobs that succeeded before"},
    {"policy", 0, "exclusive|pack|spread", OPTION_CHOICE, AT(policy), "whether jobs share GPUs (exclusive)"},
    {"alpha", 0, "NUMBER", OPTION_TEXT, AT(alpha), "share up to 100/alpha percent (0.9)"},
};
// clang-format on

static const struct command_options groups[] = {
    {&request_group, AT(request), HELP_EXPLAINS},
    {&slurm_group, AT(session), HELP_EXPLAINS},
    {&json_group, AT(json), HELP_NAMES},
    {&job_group, AT(job), HELP_EXPLAINS},
    {&utilization_group, AT(request), HELP_NAMES},
    {&(const struct option_group){OPTION_SPECS(specs)}, 0, HELP_EXPLAINS},
    {&hosts_group, AT(session), HELP_NAMES},
    {&rules_group, AT(session), HELP_NAMES},
    {NULL},
};

const struct command command_batch = {
    .name = "batch",
    .usage = "[OPTION...] FILE",
    .summary = "run a file of commands as GPUs come free; the same command resumes",
    .examples = "gpufind batch sweep.txt --max-gpus 8 --retries 1\n"
                "gpufind batch sweep.txt --fresh --policy pack -m 8G --util 30\n",
    .operands = OPERANDS_OWN,
    .options_size = sizeof(struct batch_options),
    .options = groups,
    .run = run,
};
