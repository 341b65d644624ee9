#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "gpufind/base/clock.h"
#include "gpufind/base/file.h"
#include "gpufind/base/interrupt.h"
#include "gpufind/base/text.h"
#include "gpufind/base/utf8.h"
#include "gpufind/claim/spec.h"
#include "gpufind/cli/after.h"
#include "gpufind/cli/claiming.h"
#include "gpufind/cli/command.h"
#include "gpufind/cli/handover.h"
#include "gpufind/cli/job_start.h"
#include "gpufind/cli/option_groups.h"
#include "gpufind/cli/output.h"
#include "gpufind/cli/session.h"
#include "gpufind/config/request_options.h"
#include "gpufind/fleet/place.h"
#include "gpufind/job/executor.h"
#include "gpufind/job/executors.h"
#include "gpufind/job/job.h"
#include "gpufind/job/launch.h"
#include "gpufind/job/relay.h"
#include "gpufind/job/remembered.h"
#include "gpufind/poll/poller.h"
#include "gpufind/transport/child.h"
#include "gpufind/view/jobs.h"

extern const struct command command_run;

enum { EXIT_NOT_FOUND = 127, MAX_MESSAGE_BYTES = 1 << 16 };

struct run_options {
    struct session_options session;
    struct request_options request;
    struct job_options job;
    const char *claim, *name;
    struct strings after;
    bool detach, dry_run, json;
};

struct run {
    struct run_options *options;
    const struct strings *words; /* the user's command */
    const struct executor *executor;
    struct session session;
    struct job_setup setup;
    struct assignment assignment;
    struct job job;
    struct after after;
    bool has_job_status; /* the exit status is the job's, or its program's, and not run's own */
};

/* `log` is NULL for a job that is still pending. */
static void print_detached(const struct run *run, struct job_description description,
                           const char *log)
{
    const char *id = run->job.id;
    if (run->options->json) {
        bool runs = log && !run->executor->scheduler;
        struct listed_job job = {.id = (char *)id,
                                 .host = description.host,
                                 .description = description,
                                 .state = runs ? LISTED_RUNNING : LISTED_WAITING,
                                 .pending = !log,
                                 .status = UNKNOWN,
                                 .started = runs ? clock_wall() : 0,
                                 .log = (char *)log};
        json_t *document =
            jobs_write(&(struct listed_jobs){&job, 1}, &(struct snapshot){.time = clock_wall()});
        json_object_set_new(document, "id", json_text(id));
        output_json(document);
        return;
    }
    char *place = log ? assignment_describe(&run->assignment) : xstrdup(description.after);
    output_line("%s %s", log ? "started on" : "waiting for", place);
    output_line("follow: gpufind logs -f %s", id);
    output_line("stop: gpufind kill %s", id);
    output_line("job: %s", id);
    free(place);
}

static void remember(const struct run *run, const char *log)
{
    struct job_description description = job_describe(&run->job, &run->setup, &run->assignment);
    remembered_jobs_add(run->job.id, &description);
    if (!run->after.id)
        print_detached(run, description, log);
    record_clear(&job_description_schema, &description);
}

static struct relay_result detach(struct run *run, struct launch *launch)
{
    struct relay_result result = {.status = -1};
    if (interrupt_pending())
        return (struct relay_result){.status = interrupt_status(interrupt_pending())};
    run->job.log = xformat(JOB_LOGS "/%s.log", run->job.id);
    run->job.program = run->executor->scheduler ? NULL : run->words->items[0];
    launch_detached(launch, &run->job);
    while (!launch->task.done)
        session_tick(&run->session);
    struct launch_answer answer;
    if (launch_finish(launch, &answer, &result.error)) {
        result = (struct relay_result){.started = true};
        remember(run, answer.path);
    } else if (answer.exit_status > 0) {
        result.status = (int)answer.exit_status;
        error_set(&result.error, "'%s': %s on %s; add -e PATH, or use sh -c for shell text",
                  run->job.program, result.status == EXIT_NOT_FOUND ? "not found" : "cannot be run",
                  run->assignment.host);
    } else if (result.error.kind == ERROR_NO_ANSWER) {
        result.started = true; /* for all that is known, so its lease has to stay */
        error_set(&result.error, "%s; gpufind jobs shows whether job %s has started",
                  result.error.text, run->job.id);
    }
    launch_answer_free(&answer);
    return result;
}

static void announce(const struct run *run)
{
    char *overrides = job_setup_describe_overrides(&run->setup, &run->assignment);
    char *place = assignment_describe(&run->assignment);
    if (overrides)
        output_note("%s", overrides);
    if (run->assignment.lease.count > 0 && !run->options->detach &&
        (output_is_verbose() || isatty(STDERR_FILENO)))
        output_note("running on %s as job %s", place, run->job.id);
    free(place);
    free(overrides);
}

static int start(struct run *run, bool with_terminal)
{
    struct launch launch = {.remote = poller_remote(run->session.poller),
                            .setup = &run->setup,
                            .assignment = &run->assignment};
    interrupt_catch();
    announce(run);
    struct relay_result result =
        run->options->detach ? detach(run, &launch)
                             : relay_run(run->session.poller, &launch, &run->job, with_terminal);
    run->has_job_status = result.status >= 0;
    if (!run->has_job_status)
        result.status = output_fail(EXIT_USAGE, "%s", result.error.text);
    else if (result.error.text[0])
        output_note("%s", result.error.text);
    else if (result.status == command_own_status(&command_run, EXIT_UNMET) &&
             run->executor->timeout_advice && run->options->session.wait <= 0)
        output_note("%s", run->executor->timeout_advice);
    /* The wrapper ends the lease, unless it never ran or was killed along with the job. */
    if (!result.started || result.status == interrupt_status(SIGKILL))
        claiming_withdraw(&run->session, &run->assignment.lease);
    return result.status;
}

/* Ends the wait for GPUs of a pending job that has been killed. */
static void renew_pending_record(void *after)
{
    if (!after_renew(after, false))
        raise(SIGTERM);
}

static int assign_and_start(struct run *run)
{
    const struct run_options *options = run->options;
    const char *slash = strrchr(run->words->items[0], '/');
    char *note = utf8_clean(units_label("%s", slash ? slash + 1 : run->words->items[0]).text);
    struct claim_spec lease = claim_spec_for_job(&options->request.request, note);
    lease.id = run->job.id;
    lease.within = options->claim;
    lease.takes_part = options->request.given;
    run->session.on_news = renew_pending_record;
    run->session.context = &run->after;
    session_look_for(&run->session, &options->request.request, place_possible);
    int status = job_start_assign(&run->session, run->executor, &lease, &run->setup,
                                  options->dry_run, &run->assignment);
    free(note);
    if (!run->assignment.host)
        return status;

    bool with_terminal = !options->detach && isatty(STDIN_FILENO) && isatty(STDOUT_FILENO);
    char *shown =
        run->executor->build_command(&run->job, run->words, &run->assignment, with_terminal);
    if (options->dry_run) {
        output_line("%s%s", run->assignment.host, shown);
    } else if (after_renew(&run->after, true)) {
        status = start(run, with_terminal);
    } else {
        claiming_withdraw(&run->session, &run->assignment.lease);
        status = EXIT_UNMET;
    }
    free(shown);
    return status;
}

/* Returns run's exit status. */
static int place_and_start(struct run *run)
{
    int status = claiming_open(&run->session, &run->options->session, 0);
    if (status == EXIT_MET)
        status = assign_and_start(run);
    assignment_free(&run->assignment);
    return session_close(&run->session,
                         run->has_job_status ? status : command_own_status(&command_run, status));
}

static int start_after_others(struct run *run)
{
    int status = after_await(&run->after);
    return status == EXIT_MET ? place_and_start(run) : command_own_status(&command_run, status);
}

/* In the background. What gpufind says there becomes the log of a job that never starts. */
static void stay_pending(struct run *run, struct handover *handover)
{
    const struct run_options *options = run->options;
    int status = after_begin(&run->after, &options->session, &options->after);
    if (status == EXIT_MET)
        status = after_check(&run->after);
    if (status == EXIT_MET)
        status = after_record(&run->after, run->job.id,
                              job_describe(&run->job, &run->setup, &run->assignment));
    if (status == EXIT_MET)
        print_detached(run, run->after.description, NULL);
    interrupt_catch();
    FILE *messages = tmpfile();
    status = command_own_status(&command_run, status);
    handover_finish(handover, status, messages ? fileno(messages) : -1);
    if (status == EXIT_MET)
        status = start_after_others(run);
    struct buffer said = {0};
    if (messages && lseek(fileno(messages), 0, SEEK_SET) == 0)
        file_read_descriptor(fileno(messages), MAX_MESSAGE_BYTES, &said, &(struct error){0});
    after_end(&run->after, status, text_trim(buffer_detach(&said)));
    child_stop_all();
    _exit(status);
}

static int run_after_others(struct run *run)
{
    struct run_options *options = run->options;
    /* A job that has waited for its turn would not want to give up for lack of a GPU. */
    if (options->session.wait <= 0)
        options->session.wait = 366.0 * DAY;
    int status = EXIT_MET;
    if (options->detach) {
        struct handover handover;
        if (handover_start(&handover, "gpufind-after", &status))
            stay_pending(run, &handover);
        return command_own_status(&command_run, status);
    }
    status = after_begin(&run->after, &options->session, &options->after);
    status =
        status == EXIT_MET ? start_after_others(run) : command_own_status(&command_run, status);
    after_end(&run->after, status, "");
    return status;
}

static int check(const struct run *run)
{
    const struct run_options *options = run->options;
    if (run->words->count == 0)
        return output_fail(EXIT_USAGE, "there is no command; write: gpufind run -- COMMAND...");
    if (options->claim && run->executor->scheduler)
        return output_fail(EXIT_USAGE, "--claim says which GPUs to use; leave out --slurm");
    if (options->claim && options->session.wait > 0 && !options->request.given)
        return output_fail(EXIT_USAGE, "--claim alone takes all its GPUs at once; add -n, or leave "
                                       "out --wait");
    if (options->json && (!options->detach || options->dry_run))
        return output_fail(EXIT_USAGE, "--json describes a detached job; add --detach, without "
                                       "--dry-run");
    if (options->name && !job_name_is_valid(options->name))
        return output_fail(EXIT_USAGE, "--name needs 1 to %d printable characters", JOB_MAX_NAME);
    if (job_sets_devices(run->job.text))
        output_note("the command chooses its own GPUs, and may miss those that gpufind holds for "
                    "it; leave out its *_VISIBLE_DEVICES");
    return EXIT_MET;
}

static int run_command(void *given, const struct operands *operands)
{
    struct run_options *options = given;
    struct request *request = &options->request.request;
    request->strict = !request->share;
    char *text = strings_join_quoted(&operands->job);
    struct run run = {.options = options,
                      .words = &operands->job,
                      .executor = executor_for(selection_kind(&options->session.selection)),
                      .job = {.id = xstrdup(job_new_id().text), .text = text}};
    int status = check(&run);
    if (status == EXIT_MET)
        status = job_start_setup(&options->job, run.executor, request, false, &run.setup);
    run.setup.name = options->name;
    if (status != EXIT_MET)
        status = command_own_status(&command_run, status);
    else if (options->after.count > 0 && !options->dry_run)
        status = run_after_others(&run);
    else
        status = place_and_start(&run);
    job_setup_free(&run.setup);
    job_free(&run.job);
    free(text);
    return status;
}

#define AT(member) offsetof(struct run_options, member)

static const struct option_spec specs[] = {
    {"detach", 0, NULL, OPTION_FLAG, AT(detach), "leave it running, with a log"},
    {"name", 0, "NAME", OPTION_TEXT, AT(name), "a name for logs, wait and kill"},
    {"after", 0, "JOB", OPTION_LIST, AT(after), "start once that job has succeeded"},
    {"claim", 0, "ID", OPTION_TEXT, AT(claim), "use the GPUs of my claim"},
};

static const struct command_options groups[] = {
    {&request_group, AT(request), HELP_EXPLAINS},
    {&slurm_group, AT(session), HELP_EXPLAINS},
    {&wait_group, AT(session), HELP_EXPLAINS},
    {&dry_run_group, AT(dry_run), HELP_EXPLAINS},
    {&(const struct option_group){OPTION_SPECS(specs)}, 0, HELP_EXPLAINS},
    {&job_group, AT(job), HELP_EXPLAINS},
    {&json_group, AT(json), HELP_NAMES},
    {&device_ids_group, AT(session), HELP_NAMES},
    {&persist_group, AT(session), HELP_NAMES},
    {&hosts_group, AT(session), HELP_NAMES},
    {&rules_group, AT(session), HELP_NAMES},
    {NULL},
};

const struct command command_run = {
    .name = "run",
    .usage = "[OPTION...] [HOST...] -- COMMAND...",
    .summary = "pick, claim, and run a command there",
    .examples = "gpufind run -n 2 -m 20G -e PATH -- python train.py\n"
                "gpufind run --wait --detach -- python train.py\n",
    .operands = OPERANDS_JOB,
    .passes_job_status = true,
    .options_size = sizeof(struct run_options),
    .options = groups,
    .run = run_command,
};
