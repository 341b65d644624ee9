#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "gpufind/base/destination.h"
#include "gpufind/base/interrupt.h"
#include "gpufind/base/text.h"
#include "gpufind/base/utf8.h"
#include "gpufind/claim/spec.h"
#include "gpufind/cli/claiming.h"
#include "gpufind/cli/command.h"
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
#include "gpufind/poll/poller.h"

extern const struct command command_run;

struct run_options {
    struct session_options session;
    struct request_options request;
    struct job_options job;
    const char *claim;
    bool detach, dry_run;
};

struct run {
    const struct run_options *options;
    const struct strings *words; /* the user's command */
    const struct executor *executor;
    struct session session;
    struct job_setup setup;
    struct assignment assignment;
    bool job_ran; /* so the exit status is the job's own */
};

static void print_remote_command(const char *label, const struct destination *destination,
                                 const char *command)
{
    if (destination_is_local(destination)) {
        output_line("%s: %s", label, command);
        return;
    }
    char *ssh = destination_ssh_command(destination);
    struct buffer quoted = {0};
    buffer_add_quoted(&quoted, command);
    /* "ssh" is in the format, so that the line counts as a hint and gets -F. */
    output_line("%s: ssh %s %s", label, ssh + strlen("ssh "), quoted.data);
    buffer_clear(&quoted);
    free(ssh);
}

static void print_started(const struct launch *launch, const struct launch_answer *answer)
{
    const struct destination *destination =
        &remote_target(launch->remote, launch->assignment->host)->destination;
    char *place = assignment_describe(launch->assignment);
    struct buffer follow = {0};
    buffer_add(&follow, "tail -f ");
    buffer_add_quoted(&follow, text_or(answer->path, ""));
    output_line("started on %s", place);
    print_remote_command("follow", destination, follow.data);
    print_remote_command("stop", destination, units_label("pkill -s %ld", answer->pid).text);
    buffer_clear(&follow);
    free(place);
}

/* Returns as relay_run does. */
static int detach(struct run *run, struct launch *launch, struct job *job, struct error *error)
{
    job->id = xstrdup(text_random().text);
    job->log = job_log_path(run->words->items[0], units_label("%.8s", job->id).text);
    launch_detached(launch, job);
    while (!launch->task.done)
        session_tick(&run->session);
    struct launch_answer answer;
    if (!launch_finish(launch, &answer, error))
        return -1;
    print_started(launch, &answer);
    launch_answer_free(&answer);
    return EXIT_MET;
}

static void announce(const struct run *run)
{
    char *overrides = job_setup_describe_overrides(&run->setup, &run->assignment);
    char *place = assignment_describe(&run->assignment);
    if (overrides)
        output_note("%s", overrides);
    if (run->assignment.lease.count > 0 && !run->options->detach &&
        (output_is_verbose() || isatty(STDERR_FILENO)))
        output_note("running on %s", place);
    free(place);
    free(overrides);
}

static int start(struct run *run, struct job *job, bool with_terminal)
{
    struct launch launch = {.remote = poller_remote(run->session.poller),
                            .setup = &run->setup,
                            .assignment = &run->assignment};
    struct error error = {0};
    interrupt_catch();
    announce(run);
    int status = run->options->detach
                     ? detach(run, &launch, job, &error)
                     : relay_run(run->session.poller, &launch, job, with_terminal, &error);
    run->job_ran = status >= 0;
    if (!run->job_ran)
        status = output_fail(EXIT_USAGE, "%s", error.text);
    else if (error.text[0])
        output_note("%s", error.text);
    else if (status == command_own_status(&command_run, EXIT_UNMET) &&
             run->executor->timeout_advice && run->options->session.wait <= 0)
        output_note("%s", run->executor->timeout_advice);
    /* The wrapper ends the lease, unless it never ran or was killed along with the job. */
    if (!run->job_ran || status == interrupt_status(SIGKILL))
        claiming_withdraw(&run->session, &run->assignment.lease);
    return status;
}

static int assign_and_start(struct run *run)
{
    const struct run_options *options = run->options;
    const char *slash = strrchr(run->words->items[0], '/');
    char *note = utf8_clean(units_label("%s", slash ? slash + 1 : run->words->items[0]).text);
    struct claim_spec lease = claim_spec_for_job(&options->request.request, note);
    lease.within = options->claim;
    session_look_for(&run->session, &options->request.request, place_possible);
    int status = job_start_assign(&run->session, run->executor, &lease, &run->setup,
                                  options->dry_run, &run->assignment);
    free(note);
    if (!run->assignment.host)
        return status;

    bool with_terminal = !options->detach && isatty(STDIN_FILENO) && isatty(STDOUT_FILENO);
    struct job job = {0};
    char *shown = run->executor->build_command(&job, run->words, &run->assignment, with_terminal);
    if (options->dry_run)
        output_line("%s%s", run->assignment.host, shown);
    else
        status = start(run, &job, with_terminal);
    free(shown);
    job_free(&job);
    return status;
}

static int check(const struct run *run)
{
    const struct run_options *options = run->options;
    if (run->words->count == 0)
        return output_fail(EXIT_USAGE, "there is no command; write: gpufind run -- COMMAND...");
    if (options->claim &&
        (options->request.given || options->session.wait > 0 || run->executor->scheduler))
        return output_fail(
            EXIT_USAGE,
            "--claim says which GPUs to use; leave out the request, --wait and --slurm");
    return EXIT_MET;
}

static int run_command(void *given, const struct operands *operands)
{
    struct run_options *options = given;
    struct request *request = &options->request.request;
    request->strict = !request->share;
    struct run run = {.options = options,
                      .words = &operands->job,
                      .executor = executor_for(selection_kind(&options->session.selection))};
    int status = check(&run);
    if (status == EXIT_MET)
        status = job_start_setup(&options->job, run.executor, request, false, &run.setup);
    if (status == EXIT_MET)
        status = claiming_open(&run.session, &options->session, 0);
    if (status == EXIT_MET)
        status = assign_and_start(&run);
    assignment_free(&run.assignment);
    job_setup_free(&run.setup);
    return session_close(&run.session,
                         run.job_ran ? status : command_own_status(&command_run, status));
}

#define AT(member) offsetof(struct run_options, member)

static const struct option_spec specs[] = {
    {"claim", 0, "ID", OPTION_TEXT, AT(claim), "use the GPUs of my claim"},
    {"detach", 0, NULL, OPTION_FLAG, AT(detach), "leave it running, with a log"},
};

static const struct command_options groups[] = {
    {&request_group, AT(request), HELP_EXPLAINS},
    {&slurm_group, AT(session), HELP_EXPLAINS},
    {&wait_group, AT(session), HELP_EXPLAINS},
    {&dry_run_group, AT(dry_run), HELP_EXPLAINS},
    {&(const struct option_group){OPTION_SPECS(specs)}, 0, HELP_EXPLAINS},
    {&job_group, AT(job), HELP_EXPLAINS},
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
    .options_size = sizeof(struct run_options),
    .options = groups,
    .run = run_command,
};
