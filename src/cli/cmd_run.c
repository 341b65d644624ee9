#include <math.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "gpufind/base/clock.h"
#include "gpufind/base/interrupt.h"
#include "gpufind/base/text.h"
#include "gpufind/base/utf8.h"
#include "gpufind/claim/update.h"
#include "gpufind/cli/claiming.h"
#include "gpufind/cli/command.h"
#include "gpufind/cli/output.h"
#include "gpufind/fleet/partition.h"
#include "gpufind/job/relay.h"
#include "gpufind/source/claims/claims.h"

struct runner {
    struct session session;
    struct job_setup setup;
    struct strings words; /* the command as it is run */
    bool with_terminal;
    bool job_ran; /* so the status is the job's own */
};

static void print_remote_command(const char *label, const struct destination *destination,
                                 const char *command)
{
    char *ssh = destination_ssh_command(destination);
    struct buffer line = {0};
    buffer_format(&line, "%s: ", label);
    if (destination_is_local(destination)) {
        buffer_add(&line, command);
    } else {
        buffer_format(&line, "%s ", ssh);
        buffer_add_quoted(&line, command);
    }
    output_line("%s", line.data);
    buffer_clear(&line);
    free(ssh);
}

static int detach(struct runner *runner, const struct launch *job, struct error *error)
{
    struct token id = text_random();
    char *log =
        launch_log_path(runner->session.options->job.items[0], units_label("%.8s", id.text).text);
    char *answer = NULL;
    struct launch *launch =
        &(struct launch){job->setup, job->host, job->part, job->command, .id = id.text, .log = log};
    bool started = launch_detached(runner->session.poller, launch, &answer, error) == LAUNCH_DONE &&
                   strchr(answer, ' ');
    if (started) {
        const struct destination *destination =
            &poller_target(runner->session.poller, launch->host)->destination;
        char *path = utf8_clean(strchr(answer, ' ') + 1);
        struct buffer follow = {0};
        buffer_add(&follow, "tail -f ");
        buffer_add_quoted(&follow, path);
        output_line("started on %s%s%s", launch->host, launch->part ? " " : "",
                    launch->part ? launch->part->indices : "");
        print_remote_command("follow", destination, follow.data);
        print_remote_command("stop", destination,
                             units_label("pkill -s %ld", units_leading_number(answer)).text);
        buffer_clear(&follow);
        free(path);
    }
    free(answer);
    free(log);
    return started ? EXIT_MET : -1;
}

static char *command_for_host(const struct strings *words, const char *quoted)
{
    struct buffer command = {0};
    buffer_assign(&command, "program", words->items[0]);
    buffer_format(&command,
                  "command -v -- \"$program\" >/dev/null || [ -e \"$program\" ] || {\n"
                  "printf 'gpufind: %%s: not found on %%s; add -e PATH, or use sh -c for shell "
                  "text\\n' \"$program\" \"$GPUFIND_HOST\" >&2\n"
                  "exit 127\n}\nexec %s",
                  quoted);
    return buffer_detach(&command);
}

static int start(struct runner *runner, const char *host, const struct allocation_part *part)
{
    char *words = strings_join_quoted(&runner->words);
    char *command =
        part ? command_for_host(&runner->words, words)
             : xformat("export SLURM_EXIT_IMMEDIATE=124 SLURM_EXIT_ERROR=125; exec \"$srun\" %s",
                       words);
    struct launch launch = {
        .setup = &runner->setup, .host = host, .part = part, .command = command};
    struct error error;
    int status = runner->session.options->detach
                     ? detach(runner, &launch, &error)
                     : relay_run(runner->session.poller, &launch, runner->with_terminal, &error);
    free(command);
    free(words);
    runner->job_ran = status >= 0;
    return runner->job_ran ? status : output_fail(EXIT_USAGE, "%s", error.text);
}

static int run_on_cluster(struct runner *runner)
{
    const struct options *options = runner->session.options;
    const struct snapshot *snapshot = session_gather(&runner->session);
    struct partition_choice choice;
    if (!(options->wait > 0 ? partition_choose_or_queue
                            : partition_choose)(snapshot, &options->request, &choice)) {
        if (partition_choose_or_queue(snapshot, &options->request, &choice))
            return output_fail(EXIT_UNMET, "%s has no room now; add --wait to join its queue",
                               choice.cluster->name);
        return session_verdict(&runner->session, snapshot);
    }
    strings_add(&runner->words, runner->with_terminal ? "--pty" : "--quit-on-interrupt");
    partition_options(&choice, &options->request, &runner->words);
    if (options->wait > 0 && options->wait < 366.0 * DAY)
        strings_adopt(&runner->words, xformat("--immediate=%ld", lround(ceil(options->wait))));
    strings_extend(&runner->words, &options->slurm_options);
    strings_add(&runner->words, "--");
    strings_extend(&runner->words, &options->job);
    if (options->dry_run) {
        char *words = strings_join_quoted(&runner->words);
        output_line("%s srun %s", choice.cluster->name, words);
        free(words);
        return EXIT_MET;
    }
    char *cluster = xstrdup(choice.cluster->name);
    interrupt_catch();
    int status = start(runner, cluster, NULL);
    free(cluster);
    return status;
}

static int hold_within_claim(struct session *session, struct claim_spec *spec,
                             struct allocation *allocation)
{
    const struct snapshot *snapshot = session_gather(session);
    struct found_claim *parts = NULL;
    size_t count = 0;
    struct error error;
    if (!claim_find(snapshot, session->options->claim, &parts, &count, &error)) {
        int unread = session_report_unread(snapshot);
        return unread != EXIT_MET ? unread : output_fail(EXIT_USAGE, "%s", error.text);
    }
    struct found_claim part = parts[0];
    free(parts);
    if (count > 1)
        return output_fail(EXIT_USAGE, "claim %s spans %zu hosts; choose one, as in -H %s",
                           part.claim->id, count, part.host->name);
    if (!claim_holds(part.claim, part.host))
        return output_fail(EXIT_UNMET, "claim %s begins at %s; run this again then", part.claim->id,
                           clock_format_local(part.claim->start).text);
    struct place place = place_of_claim(part.host, part.claim);
    int status = EXIT_MET;
    spec->within = session->options->claim;
    if (place.count != part.claim->uuids.count) {
        status = output_fail(EXIT_UNMET,
                             "a GPU of claim %s is broken or gone; see gpufind list --long %s",
                             part.claim->id, part.host->name);
    } else if (session->options->dry_run) {
        char *indices = place_indices(&place);
        output_line("%s %s", part.host->name, indices);
        free(indices);
    } else if (take_hold(session->poller, spec, &(struct placement){&place, 1}, allocation,
                         &error) != TAKE_HELD) {
        status = output_fail(EXIT_UNREAD, "%s", error.text);
    }
    place_free(&place);
    return status;
}

static int run_on_host(struct runner *runner)
{
    const struct options *options = runner->session.options;
    const char *program = strrchr(options->job.items[0], '/');
    char *note = utf8_clean(units_label("%s", program ? program + 1 : options->job.items[0]).text);
    struct claim_spec spec = {.request = options->request,
                              .kind = CLAIM_FOR_JOB,
                              .seconds = CLAIMS_LEASE_SECONDS,
                              .note = note};
    struct allocation allocation = {0};
    int status = options->claim ? hold_within_claim(&runner->session, &spec, &allocation)
                                : claiming_take(&runner->session, &spec, &allocation);
    free(note);
    if (allocation.count == 0)
        return status;
    interrupt_catch();
    if (!options->detach && (options->verbose || isatty(STDERR_FILENO)))
        output_note("running on %s %s", allocation.parts[0].host, allocation.parts[0].indices);
    strings_extend(&runner->words, &options->job);
    status = start(runner, allocation.parts[0].host, &allocation.parts[0]);
    /* The wrapper ends the lease, unless it never ran or was killed with the job. */
    if (!runner->job_ran || status == interrupt_status(SIGKILL))
        take_withdraw(runner->session.poller, &allocation);
    allocation_free(&allocation);
    return status;
}

static int check(const struct options *options)
{
    if (options->job.count == 0)
        return output_fail(EXIT_USAGE, "there is no command; write: gpufind run -- COMMAND...");
    if (options->claim &&
        (options->request_was_given || options->wait > 0 || options->selection.cluster))
        return output_fail(
            EXIT_USAGE,
            "--claim says which GPUs to use; leave out the request, --wait and --slurm");
    return claiming_check_job_options(options);
}

static int run(struct options *options)
{
    struct runner runner = {.with_terminal =
                                !options->detach && isatty(STDIN_FILENO) && isatty(STDOUT_FILENO)};
    int status = check(options);
    if (status == EXIT_MET)
        status = claiming_job_setup(options, &runner.setup);
    if (status == EXIT_MET)
        status = claiming_open(&runner.session, options, 0);
    if (status == EXIT_MET)
        status = options->selection.cluster ? run_on_cluster(&runner) : run_on_host(&runner);
    job_setup_free(&runner.setup);
    strings_free(&runner.words);
    return session_close(&runner.session,
                         runner.job_ran ? status : command_own_status(options->command, status));
}

const struct command command_run = {
    .name = "run",
    .usage = "[OPTION...] [HOST...] -- COMMAND...",
    .summary = "pick, claim, and run a command there",
    .examples = "gpufind run -n 2 -m 20G -e PATH -- python train.py\n"
                "gpufind run --wait --detach -- python train.py\n",
    .operands = OPERANDS_JOB,
    .topics = TOPICS_FLEET | TOPIC_REQUEST | TOPIC_WAIT | TOPIC_SLURM | TOPIC_JOB | TOPIC_RUN |
              TOPIC_DRY_RUN,
    .described = TOPIC_WAIT | TOPIC_SLURM | TOPIC_JOB | TOPIC_RUN | TOPIC_DRY_RUN,
    .run = run,
};
