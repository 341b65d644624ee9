/* Stores a job of `run --detach` in a home, whose hosts start it in its turn. */
#include "gpufind/base/hint.h"
#include "gpufind/base/interrupt.h"
#include "gpufind/cli/output.h"
#include "gpufind/cli/run.h"
#include "gpufind/job/job_cache.h"
#include "gpufind/job/stored/spread.h"
#include "gpufind/job/stored/submission.h"
#include "gpufind/job/stored/tasks.h"

static int send_project(struct run *run, const char *host)
{
    struct error error;
    version_prepare(&run->version, &run->setup, run->session.poller, output_tell);
    enum upload_state state = UPLOAD_RUNS;
    while (!interrupt_pending() &&
           (state = upload_step(run->version.setup.upload, host, &error)) == UPLOAD_RUNS) {
        char *progress = upload_describe_progress(run->version.setup.upload);
        if (progress)
            output_progress("%s", progress);
        free(progress);
        session_tick(&run->session);
    }
    output_progress_end();
    return state == UPLOAD_FAILED ? output_fail(EXIT_USAGE, "%s; nothing was started", error.text)
                                  : EXIT_MET;
}

/* Sends the snapshot, and leaves in `hosts` those on which the program can be run from it. */
static int prepare_snapshot(struct run *run, const struct home *home, struct strings *hosts)
{
    int status = send_project(run, home->hosts[0].name);
    if (status != EXIT_MET || interrupt_pending())
        return status;
    struct changes survey = {0};
    status = run_survey(run, &run->version.setup, hosts, &survey);
    changes_clear(&survey, poller_remote(run->session.poller));
    return status;
}

static struct submission submit(struct run *run, const struct homes *homes, const struct home *home,
                                const struct job_description *record)
{
    const struct job_setup *setup = run->setup.sync ? &run->version.setup : &run->setup;
    struct strings words = run_full_command(run);
    char *quoted = strings_join_quoted(&words);
    char *note = run_lease_note(run);
    char *log = xformat(JOB_LOGS "/%s.log", run->job.id);
    struct stored_kind kind = {.request = &run->options->request.request,
                               .note = note,
                               .job.time_limit = run->job.time_limit};
    run->executor->build_line(&kind.job, quoted, kind.request);
    struct stored_job job = {.position = 1, .setup = setup, .text = run->job.text, .log = log};
    struct submission submission;
    submission_start(&submission, homes, home,
                     &(struct stored_content){.setup = setup,
                                              .title = text_or(setup->name, run->job.id),
                                              .kinds = &kind,
                                              .kind_count = 1,
                                              .jobs = &job,
                                              .job_count = 1,
                                              .record = record,
                                              .retries = setup->retries,
                                              .after = &run->awaited,
                                              .wait = run->options->session.wait});
    while (!submission_step(&submission))
        session_tick(&run->session);
    job_free(&kind.job);
    free(log);
    free(note);
    free(quoted);
    strings_free(&words);
    return submission;
}

/* For a submission that no waiter has confirmed. Any host of the home can take it back. */
static enum pending_answer withdraw(struct run *run, const struct home *home)
{
    enum pending_answer answer = PENDING_NO_ANSWER;
    for (size_t i = 0; answer == PENDING_NO_ANSWER && i < home->count; i++) {
        struct task task = {0};
        pending_withdraw(&task, poller_remote(run->session.poller), home->hosts[i].name,
                         run->job.id);
        session_await_task(&run->session, &task);
        answer = pending_read_answer(&task);
        task_clear(&task);
    }
    return answer;
}

/* A job with retries is stored even if it could start at once. */
static bool has_room(const struct run *run, const struct strings *hosts)
{
    const struct snapshot *snapshot = poller_snapshot(run->session.poller);
    for (size_t i = 0; run->setup.retries > 0 && run->awaited.count == 0 && i < hosts->count; i++)
        if (place_host_fits(snapshot_find(snapshot, hosts->items[i]),
                            &run->options->request.request))
            return true;
    return false;
}

/* An interrupt does not cut this short, so that the user is told whether there is a job. */
static int store_for(struct run *run, const struct homes *homes, const struct home *home)
{
    struct job_description record =
        job_describe(&run->job, run->setup.sync ? &run->version.setup : &run->setup,
                     &(struct assignment){.host = home->hosts[0].name});
    record.after = after_list_ids(&run->after);
    for (size_t i = 0; i < home->count; i++)
        strings_add(&record.waits_on, home->hosts[i].name);
    struct submission submission = submit(run, homes, home, &record);
    enum pending_answer answer = submission.serving.count > 0 ? PENDING_KEPT : withdraw(run, home);
    if (answer != PENDING_WITHDRAWN)
        job_cache_add(run->job.id, &record);
    int status = EXIT_MET;
    if (answer == PENDING_WITHDRAWN) {
        status = output_fail(EXIT_USAGE, "%s; no job was left", submission.error.text);
    } else if (answer == PENDING_NO_ANSWER) {
        status = failure_as(
            FAILURE_UNCONFIRMED,
            output_fail(EXIT_USAGE, "%s; job %s may be stored, which gpufind jobs%s will show",
                        submission.error.text, run->job.id, hint_options(HINT_HOSTS)));
    } else {
        if (submission.serving.count > 0 && submission.error.text[0])
            output_note("%s", submission.error.text);
        char *hosts = strings_join(
            submission.serving.count > 0 ? &submission.serving : &record.waits_on, ", ");
        bool starts = has_room(run, &submission.serving);
        output_note("the job %s %s, so this machine may sleep",
                    starts ? "and its retries are left to" : "waits on", hosts);
        free(hosts);
        run_print_pending(run, &record, starts);
    }
    submission_free(&submission);
    record_clear(&job_description_schema, &record);
    return status;
}

/* `stored` tells whether the home's folder is now in use, or has been dealt with. */
static int store_in(struct run *run, const struct homes *homes, const struct home *home,
                    bool *stored)
{
    struct strings hosts = {0};
    for (size_t i = 0; i < home->count; i++)
        strings_add(&hosts, home->hosts[i].name);
    int status = run->setup.sync ? prepare_snapshot(run, home, &hosts) : EXIT_MET;
    struct home able = {.token = home->token};
    for (size_t i = 0; i < home->count; i++)
        if (strings_contain(&hosts, home->hosts[i].name))
            *APPEND(able.hosts, able.count) = home->hosts[i];
    if (status == EXIT_MET)
        status = run_check_interrupt();
    *stored = status == EXIT_MET && able.count > 0;
    if (*stored)
        status = store_for(run, homes, &able);
    free(able.hosts);
    strings_free(&hosts);
    return status;
}

int run_store(struct run *run, const struct strings *hosts, const struct changes *survey)
{
    const struct remote *remote = poller_remote(run->session.poller);
    struct homes homes;
    homes_open(&homes, remote, run->job.id, hosts);
    while (!homes_step(&homes))
        session_tick(&run->session);
    const struct home *home = spread_choose_home(&homes, &run->options->request.request, survey);
    bool stored = false;
    int status = homes.count > 0 ? store_in(run, &homes, home, &stored)
                                 : output_fail(EXIT_USAGE, "%s; no job was left", homes.error.text);
    struct changes closing = {0};
    for (size_t i = 0; i < homes.count; i++)
        if (&homes.items[i] != home || !stored)
            stored_close(&closing, remote, homes.items[i].hosts[0].name, run->job.id);
    while (!changes_done(&closing))
        session_tick(&run->session);
    changes_clear(&closing, remote);
    homes_free(&homes);
    return status;
}
