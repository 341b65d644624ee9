#include "gpufind/cli/batch_call.h"

#include <math.h>
#include <string.h>

#include "gpufind/base/clock.h"
#include "gpufind/base/file.h"
#include "gpufind/base/hint.h"
#include "gpufind/base/interrupt.h"
#include "gpufind/base/utf8.h"
#include "gpufind/batch/notice.h"
#include "gpufind/batch/preview.h"
#include "gpufind/batch/runner.h"
#include "gpufind/cli/batch_output.h"
#include "gpufind/cli/claiming.h"
#include "gpufind/cli/explain.h"
#include "gpufind/cli/output.h"
#include "gpufind/executor/executors.h"
#include "gpufind/job/job_cache.h"
#include "gpufind/place/kept.h"

static const double PROBE_INTERVAL = 2;
static const double ROSTER_PATIENCE = 4;
static const double TICK = 0.1;

/* Hints give the id, since two open batches may have one name. */
static struct label short_id(const struct batch_call *call)
{
    return units_label("%.*s", ROSTER_SHORT_ID, call->settings.identity.id.text);
}

static void note_open_jobs(const struct batch_call *call, long open)
{
    output_note("%ld job%s may still run. The same command%s resumes; to stop: gpufind kill%s %s",
                open, text_plural(open), call->settings.fresh ? ", without --fresh," : "",
                hint_options(HINT_HOSTS), short_id(call).text);
}

static int conclude(const struct batch_call *call, const struct runner *runner)
{
    const struct batch *batch = runner->batch;
    enum batch_end end = runner->end;
    long open = batch->counts[LINE_ACTIVE] + batch->counts[LINE_UNKNOWN];
    if (end == BATCH_CANCELLED)
        return output_fail(EXIT_UNMET, "the batch was cancelled");
    if (end == BATCH_SUPERSEDED)
        return output_fail(
            EXIT_UNMET,
            "another gpufind has taken this batch over, or cancelled it; see gpufind jobs%s %s",
            hint_options(HINT_HOSTS), short_id(call).text);
    if (open > 0 || end == BATCH_INTERRUPTED)
        note_open_jobs(call, open);
    if (end == BATCH_INTERRUPTED)
        return interrupt_status(interrupt_pending());
    if (batch->broken)
        return output_fail(EXIT_USAGE, "%s", batch->error.text);
    if (end == BATCH_CLAIM_ENDED)
        return output_fail(EXIT_UNMET, "claim %s has ended; resume with another --claim, or none",
                           call->claim.text);
    if (end == BATCH_STRANDED) {
        int unread = explain_hosts(poller_snapshot(call->session->poller));
        return unread != EXIT_MET ? unread : EXIT_UNMET;
    }
    if (runner->reloader.behind)
        return output_fail(EXIT_UNMET,
                           "the last change to %s was not taken up; check the file, "
                           "and run the batch again",
                           call->file.path);
    return batch->counts[LINE_SUCCEEDED] + batch->counts[LINE_SKIPPED] == (long)batch->listed_count
               ? EXIT_MET
               : EXIT_UNMET;
}

static void await_roster(struct batch_call *call)
{
    for (double deadline = clock_now() + ROSTER_PATIENCE;
         !roster_step(&call->roster) && clock_now() < deadline;)
        session_tick(call->session);
}

/* The name from --name stays with the batch. A cancelled batch keeps all that it was known by. */
static void begin_roster(struct batch_call *call, struct batch *batch)
{
    const struct roster_head *known = &call->listed.head;
    bool runs = call->settings.purpose == BATCH_TO_RUN;
    const char *given = call->options->name;
    const char *slash = strrchr(call->settings.name, '/');
    const char *name = known->is_named || !runs ? known->name : NULL;
    name = text_or(given, text_or(name, slash ? slash + 1 : call->settings.name));
    call->roster = (struct roster_writer){
        batch,
        {.version = ROSTER_VERSION,
         .id = xstrdup(call->settings.identity.id.text),
         .name = utf8_clean(name),
         .is_named = given || known->is_named,
         .identity = utf8_clean(runs ? call->file.identity : known->identity),
         .file = utf8_clean(runs ? call->file.absolute : known->file),
         .client = job_client_name(),
         .journal = utf8_clean(call->journal.path),
         .began = runs ? clock_wall() : known->began}};
    if (!runs)
        strings_extend(&call->roster.head.hosts, &known->hosts);
    for (size_t i = 0; i < call->hosts.count; i++)
        roster_add_host(&call->roster, call->hosts.items[i]);
    if (!runs)
        return;
    struct label id = short_id(call);
    call->detach.id = id;
    job_cache_expect(call->roster.head.name, id.text);
    job_cache_add_name(call->roster.head.name, id.text);
    await_roster(call);
}

/* A host that has come back may get jobs. */
static void renew_roster(struct batch_call *call, bool news)
{
    const struct snapshot *snapshot = poller_snapshot(call->session->poller);
    for (size_t i = 0; news && call->roster.count < snapshot->count && i < snapshot->count; i++)
        if (host_was_read(snapshot->hosts[i]))
            roster_add_host(&call->roster, snapshot->hosts[i]->name);
    roster_step(&call->roster);
}

static void end_roster(struct batch_call *call)
{
    roster_end(&call->roster);
    await_roster(call);
}

static void run_to_end(struct batch_call *call, struct runner *runner)
{
    const struct dispatcher *dispatcher = &runner->dispatcher;
    for (bool news = true; runner_step(runner, news, interrupt_pending()) == BATCH_GOES_ON;) {
        if (call->settings.purpose == BATCH_TO_RUN) {
            batch_output_progress(runner->batch);
            renew_roster(call, news);
        }
        if (!runner->storing.is_over
                ? runner->storing.is_settled
                : dispatcher->has_launched || (dispatcher->no_room && dispatcher->count == 0) ||
                      (runner->batch->open_count > 0 && runner->batch->counts[LINE_WAITING] == 0 &&
                       dispatcher->count == 0))
            detach_release(&call->detach, EXIT_MET);
        double until = clock_now() + TICK;
        if (runner->end == BATCH_GOES_ON)
            until = fmin(until, runner->tracker.follower.next_look);
        news = session_wait(call->session, (struct wakeup){.until = until});
    }
}

static int cancel_jobs(struct batch_call *call, struct batch *batch)
{
    if (batch->open_count == 0 && !call->is_by_name)
        output_note("no job of %s was running", call->file.path);
    struct runner runner;
    runner_start(&runner, batch);
    run_to_end(call, &runner);
    /* A home that was not heard may run, or have run, the lines that count as cancelled here. */
    if (call->listed.edition && !listed_batch_is_final(&call->listed) &&
        !call->listed.silent_host) {
        begin_roster(call, batch);
        end_roster(call);
    }
    if (!call->is_by_name)
        batch_output_report(batch, call->session, call->options->json);
    if (runner.end == BATCH_INTERRUPTED)
        return interrupt_status(interrupt_pending());
    /* kill has a status of its own for hosts that do not answer. */
    int failure = call->is_by_name && (call->silent_host || batch->counts[LINE_UNKNOWN] > 0)
                      ? EXIT_UNREAD
                      : EXIT_UNMET;
    if (batch->open_count > 0)
        return output_fail(
            failure, "some jobs could not be stopped; run this again when their hosts answer");
    if (call->silent_host)
        return output_fail(
            failure,
            "%s, and its jobs on %s cannot be stopped; run this again when that host answers",
            call->settings.ran_elsewhere ? "another gpufind has run this batch"
                                         : "the batch was left on the hosts",
            call->silent_host);
    return EXIT_MET;
}

static int show_jobs(struct batch_call *call, struct batch *batch)
{
    struct runner runner;
    runner_start(&runner, batch);
    run_to_end(call, &runner);
    if (runner.end == BATCH_INTERRUPTED)
        return interrupt_status(interrupt_pending());
    char *messages = journal_messages_path(&call->journal);
    batch_output_status(batch, call->session, &call->stored,
                        file_exists(messages) ? messages : NULL, &call->options->states,
                        call->options->json);
    free(messages);
    return EXIT_MET;
}

static int preview_jobs(const struct batch_call *call, struct batch *batch)
{
    int status = explain_hosts(poller_snapshot(call->session->poller));
    if (status != EXIT_MET)
        return status;
    struct strings places = preview_places(batch);
    batch_output_preview(batch, &places, call->options->json);
    strings_free(&places);
    return batch->counts[LINE_FAILED] > 0 ? EXIT_UNMET : EXIT_MET;
}

static int run_jobs(struct batch_call *call, struct batch *batch)
{
    for (size_t i = 0; i < batch->listed_count; i++)
        if (batch->listed[i]->state == LINE_SKIPPED)
            batch_tell_of(batch, batch->listed[i],
                          "is SKIPPED: it succeeded in an earlier run (--fresh runs it again)");
    begin_roster(call, batch);
    struct runner runner;
    runner_start(&runner, batch);
    if (call->file.is_regular)
        runner.reloader = (struct reloader){.path = call->file.absolute,
                                            .read = batch_file_read,
                                            .context = &call->file,
                                            .loaded = call->file.stamp};
    run_to_end(call, &runner);
    /* The gpufind that has cancelled the batch, or taken it over, prints the report. */
    if (runner.end != BATCH_CANCELLED && runner.end != BATCH_SUPERSEDED) {
        end_roster(call);
        batch_output_report(batch, call->session, call->options->json && !call->options->detach);
    }
    struct notice notice;
    for (notice_start(&notice, batch, runner.end); !notice_step(&notice);)
        session_tick(call->session);
    return conclude(call, &runner);
}

/* The file is read before hosts.conf. Lines that are added later start from the usual request. */
static int apply_time_key(struct batch_call *call)
{
    struct request *usual = &call->options->request.request;
    struct error error;
    if (!setup_default_time(&call->settings.setup, call->settings.executor, &call->session->config,
                            usual, &error))
        return output_fail(EXIT_USAGE, "%s", error.text);
    for (size_t i = 0; i < call->jobs.count; i++)
        if (!call->jobs.lines[i].request.time_given)
            call->jobs.lines[i].request.time_limit = usual->time_limit;
    return EXIT_MET;
}

static int open_session(struct batch_call *call)
{
    struct session_options *options = &call->options->session;
    /* The jobs to cancel or show may be on hosts of any kind. */
    if (call->settings.purpose != BATCH_TO_RUN) {
        int status = session_open(call->session, options,
                                  (struct poll_options){.interval = PROBE_INTERVAL, .brief = true});
        if (status == EXIT_MET)
            poller_pause(call->session->poller, true);
        return status;
    }
    /* A scheduler keeps its own queue, so its free GPUs need no watching. */
    bool watches = !call->settings.executor->scheduler && !call->options->dry_run;
    int status = claiming_open(call->session, options, watches ? PROBE_INTERVAL : 0);
    if (status == EXIT_MET)
        status = apply_time_key(call);
    if (status != EXIT_MET)
        return status;
    remote_set_paths(poller_remote(call->session->poller), &call->jobs.paths);
    const struct snapshot *snapshot = session_gather(call->session);
    if (session_check_exclusions(call->session) != EXIT_MET)
        return EXIT_USAGE;
    return call->options->claim ? claiming_check_claim(snapshot, call->options->claim, &call->claim)
                                : EXIT_MET;
}

/* Under --sync. Also says which kept folders the jobs may start without. */
static int read_project(struct batch_call *call, struct versions *versions)
{
    struct batch_settings *settings = &call->settings;
    if (!settings->setup.sync)
        return EXIT_MET;
    struct error error;
    settings->versions = call->options->dry_run ? NULL : versions;
    output_progress("reading the project's files");
    bool read = settings->versions ? versions_update(versions, &settings->setup, &error)
                                   : version_preview(&settings->setup, settings->tell, &error);
    output_progress_end();
    if (!read)
        return output_fail(EXIT_USAGE, "%s", error.text);
    struct strings caveats = {0};
    kept_list_caveats(&call->options->request.request.needs, poller_snapshot(call->session->poller),
                      NULL, &caveats);
    for (size_t i = 0; i < caveats.count; i++)
        settings->tell(caveats.items[i]);
    strings_free(&caveats);
    return EXIT_MET;
}

static int carry_out(struct batch_call *call)
{
    const struct batch_options *options = call->options;
    int status = batch_call_resume(call);
    if (options->status && call->silent_host)
        output_note("%s does not answer, and may have jobs that show as waiting",
                    call->silent_host);
    struct versions versions = {.poller = call->session->poller, .tell = call->settings.tell};
    if (status == EXIT_MET && call->settings.purpose == BATCH_TO_RUN)
        status = read_project(call, &versions);
    if (status != EXIT_MET)
        return status;
    if (options->status || options->dry_run)
        call->settings.tell = NULL; /* their tables show what becomes of each line */
    interrupt_catch();
    struct batch batch;
    batch_init(&batch, &call->settings, &call->jobs, &call->journal,
               poller_remote(call->session->poller));
    if (options->cancel)
        status = cancel_jobs(call, &batch);
    else if (options->status)
        status = show_jobs(call, &batch);
    else
        status = options->dry_run ? preview_jobs(call, &batch) : run_jobs(call, &batch);
    roster_writer_free(&call->roster);
    batch_free(&batch);
    versions_free(&versions);
    journal_close(&call->journal); /* a gpufind that cancels is waiting for the lock */
    return status;
}

int batch_call_run(struct batch_call *call)
{
    struct session session;
    call->session = &session;
    int status = open_session(call);
    status = session_close(&session, status == EXIT_MET ? carry_out(call) : status);
    call->session = NULL;
    return status;
}

int batch_call_by_name(struct session *session, const struct listed_batch *listed,
                       struct batch_options *options)
{
    const struct roster_head *head = &listed->head;
    if (!listed->edition)
        return output_fail(EXIT_UNREAD, "%s cannot read the lines of batch '%s'; try again",
                           listed->host, head->name);
    struct batch_call call = {
        .options = options,
        .session = session,
        .is_by_name = true,
        .file = {.path = head->name, .identity = xstrdup(head->identity)},
        .settings = {.name = head->name,
                     .executor = executor_for(selection_kind(&session->options->selection)),
                     .setup.folder = xstrdup("."),
                     .purpose = options->cancel ? BATCH_TO_CANCEL : BATCH_TO_SHOW,
                     .tell = output_tell},
        .detach.caller = -1};
    memcpy(call.settings.identity.id.text, head->id, sizeof call.settings.identity.id.text);
    int status = batch_call_open_journal(&call);
    if (status == EXIT_MET)
        status = carry_out(&call);
    batch_call_free(&call);
    return status;
}

void batch_call_free(struct batch_call *call)
{
    journal_close(&call->journal);
    stored_batches_free(&call->stored);
    listed_batch_clear(&call->listed);
    strings_free(&call->hosts);
    free(call->silent_host);
    jobfile_free(&call->jobs);
    job_setup_free(&call->settings.setup);
    batch_file_free(&call->file);
}
