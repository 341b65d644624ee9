#include "gpufind/cli/run.h"

#include <math.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "gpufind/base/clock.h"
#include "gpufind/base/hint.h"
#include "gpufind/base/interrupt.h"
#include "gpufind/base/utf8.h"
#include "gpufind/cli/claiming.h"
#include "gpufind/cli/devices.h"
#include "gpufind/cli/explain.h"
#include "gpufind/cli/output.h"
#include "gpufind/executor/executors.h"
#include "gpufind/job/attach/ports.h"
#include "gpufind/job/device_check.h"
#include "gpufind/job/job_cache.h"
#include "gpufind/job/ranks/relay_ranks.h"
#include "gpufind/job/repeat.h"
#include "gpufind/sync/state.h"

static const double PROGRESS_INTERVAL = 0.2;

int run_read_project(struct run *run, bool sent_later)
{
    if (!run->setup.sync || run->version.tree.root)
        return EXIT_MET;
    struct error error;
    output_progress("reading the project's files");
    bool read = run->options->dry_run
                    ? version_preview(&run->setup, output_tell, &error)
                    : version_read(&run->version, &run->setup, sent_later, output_tell, &error);
    output_progress_end();
    run->setup.commit = run->version.tree.commit;
    run->setup.uncommitted = run->version.tree.uncommitted;
    return read ? EXIT_MET : output_fail(EXIT_USAGE, "%s", error.text);
}

/* Ends the wait of a pending job that has been killed. */
static void renew_pending_record(void *run)
{
    if (!run_renew_record(run))
        raise(SIGTERM);
}

static int schedule(struct run *run)
{
    const struct request *request = &run->options->request.request;
    const struct snapshot *snapshot = session_gather(&run->session);
    if (session_check_exclusions(&run->session) != EXIT_MET)
        return EXIT_USAGE;
    struct error error;
    struct assignment at_once = {0};
    if (!run->executor->schedule(snapshot, request, &run->setup.scheduler_options, 0, &at_once,
                                 &error))
        run->setup.waited = true;
    assignment_free(&at_once);
    if (run->executor->schedule(snapshot, request, &run->setup.scheduler_options,
                                run->options->session.wait, &run->assignment, &error))
        return EXIT_MET;
    return error.kind == ERROR_REJECTED ? output_fail_with(EXIT_UNMET, &error)
                                        : explain_unmet(&run->session, snapshot, request);
}

struct strings run_full_command(const struct run *run)
{
    struct strings words = {0};
    strings_extend(&words, &run->setup.prefix);
    strings_extend(&words, run->words);
    return words;
}

char *run_lease_note(const struct run *run)
{
    const char *program = text_or(run->options->title, run->words->items[0]);
    const char *slash = strrchr(program, '/');
    return utf8_clean(units_label("%s", slash ? slash + 1 : program).text);
}

/* A dry run prints the place, and leaves the assignment empty. */
static int lease(struct run *run)
{
    const struct run_options *options = run->options;
    char *note = run_lease_note(run);
    struct claim_spec spec = claim_spec_for_job(&options->request.request, note);
    spec.id = run->job.id;
    spec.within = options->claim;
    spec.takes_part = options->request.given;
    run_prefer_other_hosts(run, &spec.request);
    enum claiming_mode mode = options->dry_run ? CLAIMING_SHOWS
                              : run->submits   ? CLAIMING_TRIES
                                               : CLAIMING_WAITS;
    struct allocation allocation;
    int status = (spec.within ? claiming_acquire_within : claiming_acquire)(&run->session, &spec,
                                                                            mode, &allocation);
    run->setup.waited = run->setup.waited || allocation.waited;
    if (allocation.count > 0)
        run->assignment = assignment_of_lease(&allocation);
    free(note);
    return status == CLAIMING_WOULD_WAIT ? run_leave(run) : status;
}

/* Steps the start until it is ready or done. An interrupt cancels one that is not ready yet. */
static void drive(struct run *run)
{
    struct start *start = &run->start;
    double began = clock_now();
    for (double shown = began; !start_step(start, !interrupt_pending());) {
        if (start->stage == START_SENDING && clock_now() >= shown + PROGRESS_INTERVAL) {
            char *progress = upload_describe_progress(start->setup->upload);
            if (progress)
                output_progress("%s, %s so far", progress,
                                units_time(floor(clock_now() - began)).text);
            free(progress);
            renew_pending_record(run);
            shown = clock_now();
        }
        session_tick(&run->session);
    }
    output_progress_end();
}

static int cancel(struct run *run, int status)
{
    start_cancel(&run->start);
    drive(run);
    return status;
}

static void announce(const struct run *run)
{
    const struct rendezvous *rendezvous = &run->start.rendezvous;
    char *overrides = job_setup_describe_overrides(&run->setup, &run->assignment);
    char *place = assignment_describe(&run->assignment);
    if (overrides)
        output_note("%s", overrides);
    if (run->assignment.lease.count > 0 && !run->options->detach &&
        (output_is_verbose() || isatty(STDERR_FILENO)))
        output_note("running on %s as job %s", place, run->job.id);
    if (rendezvous->address && output_is_verbose())
        output_note("the ranks meet at %s, port %s", rendezvous->address, rendezvous->port);
    free(place);
    free(overrides);
}

static int detach(struct run *run, const struct strings *words)
{
    struct start *start = &run->start;
    start_detach(start, &run->job, words);
    drive(run);
    start_remember(start, &run->job);
    if (start->result == START_UNANSWERED)
        return failure_as(FAILURE_UNCONFIRMED,
                          output_fail(EXIT_USAGE,
                                      "%s; gpufind jobs%s shows whether job %s has started",
                                      start->error.text, hint_options(HINT_HOSTS), run->job.id));
    run->has_job_status = start->exit_status > 0;
    if (run->has_job_status) {
        output_note("%s", start->error.text);
        return (int)start->exit_status;
    }
    if (start->result != START_LAUNCHED)
        return failure_as(FAILURE_OTHER, output_fail(EXIT_USAGE, "%s", start->error.text));
    if (run->options->attend)
        return run->options->attend(run);
    if (!run->after.id)
        run_print_started(run);
    return EXIT_MET;
}

static int relay(struct run *run)
{
    const struct ranks *ranks = &run->start.ranks;
    struct ports ports = {0};
    ports_open(&ports, &run->options->ports, &run->session, run->assignment.host, run->job.id);
    struct relay_result result = ranks->count > 1 ? relay_ranks_run(&run->session, ranks)
                                                  : relay_run(&run->session, ranks->items);
    ports_close(&ports);
    run->has_job_status = result.status >= 0;
    run->has_ended = run->has_job_status && result.started;
    if (!run->has_job_status)
        result.status =
            failure_as(FAILURE_UNCONFIRMED, output_fail(EXIT_USAGE, "%s", result.error.text));
    else if (result.error.text[0])
        output_note("%s", result.error.text);
    else if (result.status == command_own_status(&command_run, EXIT_UNMET) &&
             run->executor->timeout_advice && run->options->session.wait <= 0)
        output_note("%s", run->executor->timeout_advice);
    start_end_attached(&run->start, result.started, result.status);
    drive(run);
    return result.status;
}

static bool wants_terminal(const struct run_options *options)
{
    return !options->detach && options->request.request.nodes == 1 && isatty(STDIN_FILENO) &&
           isatty(STDOUT_FILENO);
}

static int attach(struct run *run, const struct strings *words)
{
    if (run->start.ranks.count > 1)
        poller_pause(run->session.poller, true);
    else
        poller_focus(run->session.poller, run->assignment.host);
    start_attach(&run->start, &run->job, words, wants_terminal(run->options));
    drive(run);
    if (run->start.result != START_LAUNCHED)
        return output_fail(EXIT_USAGE, "%s", run->start.error.text);
    return interrupt_pending() ? cancel(run, interrupt_status(interrupt_consume())) : relay(run);
}

static int start_job(struct run *run, const struct strings *words)
{
    struct start *start = &run->start;
    run_prepare_retry(run);
    if (run->setup.sync)
        version_prepare(&run->version, &run->setup, run->session.poller, output_tell);
    *start = (struct start){.remote = poller_remote(run->session.poller),
                            .setup = run->setup.sync ? &run->version.setup : &run->setup,
                            .assignment = &run->assignment};
    interrupt_catch();
    start_assigned(start);
    drive(run);
    if (start->result == START_FAILED)
        return output_fail(EXIT_USAGE, "%s; nothing was started", start->error.text);
    if (start->result == START_CANCELLED)
        return interrupt_status(interrupt_consume());
    run->after.next_renewal = 0; /* a kill up to now must prevent the launch */
    if (!run_renew_record(run))
        return cancel(run, EXIT_UNMET);
    if (interrupt_pending())
        return cancel(run, interrupt_status(interrupt_consume()));
    run->after.next_renewal = INFINITY; /* the record is the wrapper's from here on */
    announce(run);
    return run->options->detach ? detach(run, words) : attach(run, words);
}

static int assign_and_start(struct run *run)
{
    run->session.on_news = renew_pending_record;
    run->session.context = run;
    if (run->setup.failures == 0)
        state_follow(&run->setup, &run->after.jobs,
                     run->executor->scheduler ? NULL : &run->options->request.request.needs);
    session_look_for(&run->session, &run->options->request.request, place_possible);
    int status = run_read_project(run, run->options->session.wait > 0 && !run->submits);
    /* Only a waiter can retry a detached job, so such a job is stored even if it could start. */
    if (status == EXIT_MET && (run->awaited.count > 0 || (run->submits && run->setup.retries > 0)))
        status = run_leave(run);
    else if (status == EXIT_MET)
        status = run->executor->scheduler ? schedule(run) : lease(run);
    if (status != EXIT_MET || !run->assignment.host)
        return status;

    struct strings words = run_full_command(run);
    if (run->options->dry_run) {
        char *shown = run->executor->build_command(&run->job, &words, &run->assignment,
                                                   wants_terminal(run->options));
        output_line("%s%s", run->assignment.host, shown);
        free(shown);
    } else {
        status = start_job(run, &words);
    }
    start_free(&run->start);
    strings_free(&words);
    return status;
}

/* Each try has a session of its own, since the other hosts are not read while a job runs. */
static int try_once(struct run *run, bool *again)
{
    int status = claiming_open(&run->session, &run->options->session, 0);
    if (status == EXIT_MET)
        status = devices_check_host(run->options->devices, &run->session.config,
                                    text_or(run->options->title, "run"));
    struct error error;
    if (status == EXIT_MET && !setup_default_time(&run->setup, run->executor, &run->session.config,
                                                  &run->options->request.request, &error))
        status = output_fail(EXIT_USAGE, "%s", error.text);
    if (status == EXIT_MET)
        status = assign_and_start(run);
    *again = run_wants_retry(run, status);
    bool found_no_room = status == EXIT_UNMET && !run->has_job_status && !run->assignment.host &&
                         !run->executor->scheduler;
    version_end_upload(&run->version); /* that needs the session */
    struct strings hosts = {0};
    for (size_t i = 0; i < run->assignment.lease.count; i++)
        strings_add(&hosts, run->assignment.lease.parts[i].host);
    assignment_free(&run->assignment);
    session_close(&run->session, status);
    if (status == EXIT_MET && run->options->detach && hosts.count > 1)
        run_supervise(run, &hosts);
    strings_free(&hosts);
    if (found_no_room)
        run_mention_cluster(run);
    return status;
}

int run_start(struct run *run)
{
    int status = EXIT_MET;
    for (bool again = true; again;)
        status = try_once(run, &again);
    version_clear(&run->version);
    return run->has_job_status ? status : command_own_status(&command_run, status);
}

static int check(const struct run *run)
{
    const struct run_options *options = run->options;
    if (run->words->count == 0)
        return output_fail(EXIT_USAGE, "there is no command; write: gpufind run -- COMMAND...");
    if (options->claim && run->executor->scheduler)
        return output_fail(EXIT_USAGE, "--claim says which GPUs to use; leave out --slurm");
    if (options->devices && run->executor->scheduler)
        return output_fail(EXIT_USAGE, "Slurm chooses a job's GPUs itself; leave out --devices");
    if (options->claim && options->session.wait > 0 && !options->request.given)
        return output_fail(EXIT_USAGE, "--claim alone takes all its GPUs at once; add -n, or leave "
                                       "out --wait");
    if (options->json && (!options->detach || options->dry_run))
        return output_fail(EXIT_USAGE, "--json describes a detached job; add --detach, without "
                                       "--dry-run");
    if (options->ports.count > 0 && options->detach)
        return output_fail(EXIT_USAGE, "a port is forwarded only while attached; leave out --port, "
                                       "and later give it to gpufind logs -f");
    if (options->name && !job_name_is_valid(options->name))
        return output_fail(EXIT_USAGE, "--name needs 1 to %d printable characters", JOB_MAX_NAME);
    struct error error;
    if (!device_check_text(run->job.text, &error))
        return output_fail(EXIT_USAGE, "%s", error.text);
    return run_check_retries(run);
}

static int run_command(void *given, const struct operands *operands)
{
    struct run_options *options = given;
    struct request *request = &options->request.request;
    request->strict = !request->share;
    char *text = options->title ? xstrdup(options->title) : strings_join_quoted(&operands->job);
    struct run run = {.options = options,
                      .words = &operands->job,
                      .executor = executor_for(selection_kind(&options->session.selection)),
                      .job = {.id = xstrdup(job_new_id().text),
                              .text = text,
                              .time_limit = job_time_limit(request)}};
    struct strings named = {0};
    request->for_job = true;
    options->request.given = options->request.given || options->devices;
    int status = devices_read(options->devices, &named, request);
    if (status == EXIT_MET)
        status = check(&run);
    struct error error;
    if (status == EXIT_MET &&
        !setup_make(&run.setup, &options->job, run.executor, request, false, output_note, &error))
        status = output_fail(EXIT_USAGE, "%s", error.text);
    run.setup.name = options->name;
    run.setup.retries = options->retries;
    repeat_add_retries(&run.setup);
    repeat_omit(&run.setup, "--after", options->after.count > 0);
    repeat_omit(&run.setup, "--claim", options->claim != NULL);
    repeat_omit(&run.setup, "--devices", options->devices != NULL);
    /* A snapshot brings its own folder, and a cluster or a whole claim leaves no choice of host. */
    if (!run.setup.sync && !run.executor->scheduler && (!options->claim || options->request.given))
        needs_set_folder(&request->needs, run.setup.folder);
    if (!options->dry_run && (status != EXIT_MET || options->after.count == 0))
        job_cache_expect(options->name, run.job.id); /* or else run_find_earlier does it */
    bool follows = (options->after.count > 0 || options->retries > 0) && !options->dry_run;
    /* A job that follows another, or its own failure, would not want to give up for lack of a GPU.
     */
    if (follows && options->session.wait <= 0)
        options->session.wait = 366.0 * DAY;
    bool waits_for_gpus =
        options->session.wait > 0 && !options->dry_run && !run.executor->scheduler;
    if (status != EXIT_MET)
        status = command_own_status(&command_run, status);
    else if (options->detach && !options->attend && (follows || waits_for_gpus))
        status = run_submit(&run);
    else if (follows)
        status = run_after(&run);
    else
        status = run_start(&run);
    version_clear(&run.version);
    job_setup_free(&run.setup);
    job_free(&run.job);
    strings_free(&run.failed_on);
    strings_free(&run.avoided);
    strings_free(&named);
    free(text);
    return status;
}

#define AT(member) offsetof(struct run_options, member)

static const struct option_spec specs[] = {
    {"detach", 0, NULL, OPTION_FLAG, AT(detach), "leave it running or waiting, with a log"},
    {"name", 0, "NAME", OPTION_TEXT, AT(name), "a name for logs, wait and kill"},
    {"after", 0, "JOB", OPTION_LIST, AT(after), "start once that job has succeeded"},
    {"claim", 0, "ID", OPTION_TEXT, AT(claim), "use the GPUs of my claim"},
};

static const struct option_spec rare_specs[] = {
    {"devices", 0, "LIST", OPTION_TEXT, AT(devices), "these GPUs of the one host given"},
    {"retries", 0, "N", OPTION_REPEATS, AT(retries), "run it up to N more times if it fails (0)"},
};

static const struct command_options groups[] = {
    {&request_group, AT(request), HELP_EXPLAINS},
    {&needs_group, AT(request), HELP_NAMES},
    {&slurm_group, AT(session), HELP_EXPLAINS},
    {&wait_group, AT(session), HELP_EXPLAINS},
    {&time_group, AT(request), HELP_EXPLAINS},
    {&dry_run_group, AT(dry_run), HELP_EXPLAINS},
    {&(const struct option_group){OPTION_SPECS(specs)}, 0, HELP_EXPLAINS},
    {&job_group, AT(job), HELP_EXPLAINS},
    {&port_group, AT(ports), HELP_EXPLAINS},
    {&(const struct option_group){OPTION_SPECS(rare_specs)}, 0, HELP_NAMES},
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
    .reads_project = true,
    .passes_job_status = true,
    .options_size = sizeof(struct run_options),
    .options = groups,
    .run = run_command,
};
