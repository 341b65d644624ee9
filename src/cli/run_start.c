#include "gpufind/cli/run_start.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "gpufind/base/clock.h"
#include "gpufind/base/interrupt.h"
#include "gpufind/base/utf8.h"
#include "gpufind/cli/claiming.h"
#include "gpufind/cli/job_assign.h"
#include "gpufind/cli/output.h"
#include "gpufind/job/relay.h"
#include "gpufind/job/remembered.h"
#include "gpufind/view/jobs.h"

enum { EXIT_NOT_FOUND = 127 };

void run_print_detached(const struct run *run, struct job_description description, const char *log)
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
        run_print_detached(run, description, log);
    record_clear(&job_description_schema, &description);
}

static struct relay_result detach(struct run *run, struct launch *launch)
{
    struct relay_result result = {.status = -1};
    if (interrupt_pending())
        return (struct relay_result){.status = interrupt_status(interrupt_pending())};
    run->job.log = xformat(JOB_LOGS "/%s.log", run->job.id);
    /* The program may exist only on a cluster's nodes, or only once --setup has run. */
    bool can_tell = !run->executor->scheduler && run->setup.prefix.count == 0;
    run->job.program = can_tell ? run->words->items[0] : NULL;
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
    int status = job_assign(&run->session, run->executor, &lease, &run->setup, options->dry_run,
                            &run->assignment);
    free(note);
    if (!run->assignment.host)
        return status;

    bool with_terminal = !options->detach && isatty(STDIN_FILENO) && isatty(STDOUT_FILENO);
    struct strings words = {0};
    strings_extend(&words, &run->setup.prefix);
    strings_extend(&words, run->words);
    char *shown = run->executor->build_command(&run->job, &words, &run->assignment, with_terminal);
    strings_free(&words);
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

int run_start(struct run *run)
{
    int status = claiming_open(&run->session, &run->options->session, 0);
    if (status == EXIT_MET)
        status = assign_and_start(run);
    assignment_free(&run->assignment);
    return session_close(&run->session,
                         run->has_job_status ? status : command_own_status(&command_run, status));
}
