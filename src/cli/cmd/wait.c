#include <math.h>

#include "gpufind/base/clock.h"
#include "gpufind/base/hint.h"
#include "gpufind/cli/command.h"
#include "gpufind/cli/job_search.h"
#include "gpufind/cli/output.h"

extern const struct command command_wait;

static const double MIN_PAUSE = 0.2;
static const double MAX_PAUSE = 5;

struct wait_options {
    struct session_options session;
    double max_silence, seconds; /* 0 for no limit */
    bool started, json;
};

/* Whether the wait for this job is over, with no need to look at its status. */
static bool is_enough(const struct listed_job *job, const struct wait_options *options)
{
    return options->started && listed_job_has_started(job);
}

static bool awaits_any(const struct listed_jobs *jobs, const struct wait_options *options)
{
    for (size_t i = 0; i < jobs->count; i++)
        if (!jobs->items[i].line_counts && listed_job_is_open(&jobs->items[i]) &&
            !is_enough(&jobs->items[i], options))
            return true;
    return false;
}

/* `undone` begins a sentence, as in "job 5d0c81f2 has not". */
static int check_patience(const struct wait_options *options, double deadline, double silent_for,
                          const char *undone)
{
    if (options->max_silence > 0 && silent_for >= options->max_silence)
        return output_fail(EXIT_UNREAD,
                           "no news for %s, so the result is unknown; see gpufind jobs%s",
                           units_time(options->max_silence).text, hint_options(HINT_HOSTS));
    if (clock_now() >= deadline)
        return failure_as(FAILURE_TIMEOUT,
                          output_fail(EXIT_UNMET, "%s %s after %s; nothing was stopped", undone,
                                      options->started ? "started" : "ended",
                                      units_time(options->seconds).text));
    return EXIT_MET;
}

static int await_jobs(struct session *session, struct listed_jobs *jobs,
                      const struct wait_options *options, double deadline)
{
    struct job_wait wait = job_search_begin_wait(session, jobs, MAX_PAUSE);
    wait.deadline = deadline;
    struct label undone = jobs->count == 1 ? units_label("job %s has not", jobs->items[0].id)
                                           : units_label("not all jobs have");
    int status = EXIT_MET;
    while (status == EXIT_MET && awaits_any(jobs, options)) {
        status = job_search_await_look(&wait);
        if (status == EXIT_MET && awaits_any(jobs, options))
            status = check_patience(options, deadline, wait.follower.silent_for, undone.text);
    }
    follower_free(&wait.follower);
    return status;
}

static bool has_started_all(const struct listed_batch *batch, const struct wait_options *options)
{
    for (size_t i = 0; options->started && i < batch->count; i++) {
        const struct listed_line *line = &batch->lines[i];
        if (line->state != LINE_SUCCEEDED && !(line->job && listed_job_has_started(line->job)))
            return false;
    }
    return options->started && batch->edition;
}

/* The client may have ended between the hosts' answer and the look at its lock: hence two looks. */
static int await_batch(struct session *session, struct listed_batch *batch,
                       const struct wait_options *options, double deadline)
{
    struct strings hosts = job_search_every_host(session);
    char *told = NULL;
    int status = EXIT_MET;
    double heard = clock_now();
    double pause = MIN_PAUSE;
    for (bool was_over = listed_batch_is_final(batch);
         status == EXIT_MET && !has_started_all(batch, options);) {
        bool is_over = batch->state >= LISTED_LOST;
        if (is_over && (was_over || batch->state == LISTED_SUCCEEDED))
            break;
        was_over = is_over;
        char *trouble = is_over ? NULL : listed_batch_trouble(batch);
        if (trouble && !text_equal(trouble, told))
            output_note("waiting for batch '%s': %s", batch->head.name, trouble);
        alloc_replace(&told, trouble);
        heard = batch->state == LISTED_UNKNOWN ? heard : clock_now();
        status = is_over
                     ? EXIT_MET
                     : check_patience(options, deadline, clock_now() - heard, "not all lines have");
        for (double until = fmin(clock_now() + pause, deadline);
             status == EXIT_MET && !is_over && clock_now() < until;)
            session_wait(session, (struct wakeup){.until = until});
        pause = fmin(pause * 1.25, MAX_PAUSE);
        if (status == EXIT_MET)
            batch_search_look(session, &hosts, batch);
    }
    free(told);
    strings_free(&hosts);
    return status;
}

enum { EXIT_TERMINATED = 143 };

static int status_of(const struct listed_job *job)
{
    if (job->state == LISTED_LOST)
        return command_own_status(&command_wait, EXIT_UNREAD);
    return job->state == LISTED_KILLED && job->status <= 0 ? EXIT_TERMINATED : (int)job->status;
}

static int report_job(const struct listed_job *job)
{
    if (job->state == LISTED_LOST)
        output_note("job %s is lost: it is gone without an end, as after a reboot", job->id);
    else if (job->state == LISTED_KILLED)
        output_note("job %s was %s", job->id, job->timed_out ? LISTED_TIMED_OUT : "killed");
    else if (job->pending)
        output_note("job %s was not started; see gpufind logs%s %s", job->id,
                    hint_options(HINT_HOSTS), job->id);
    else if (job->state == LISTED_FAILED)
        output_note("job %s failed with status %ld; see gpufind logs%s %s", job->id, job->status,
                    hint_options(HINT_HOSTS), job->id);
    return status_of(job);
}

/* The status is that of the first line that did not succeed. */
static int report_batch(const struct listed_batch *batch, const struct listed_job *row)
{
    if (batch->state == LISTED_SUCCEEDED)
        return EXIT_MET;
    output_note("batch '%s' has %s; see gpufind jobs%s %s", batch->head.name, row->line_counts,
                hint_options(HINT_HOSTS), row->id);
    if (row->description.obstacle)
        output_note("%s", row->description.obstacle);
    for (size_t i = 0; batch->state != LISTED_LOST && i < batch->count; i++) {
        const struct listed_line *line = &batch->lines[i];
        long status = line->job ? status_of(line->job) : line->told.exit_status;
        if (line->state == LINE_SUCCEEDED)
            continue;
        if (status > 0 || line->state == LINE_CANCELLED)
            return status > 0 ? (int)status : EXIT_TERMINATED;
        break;
    }
    return command_own_status(&command_wait, EXIT_UNREAD);
}

/* Tells of each job that did not succeed, and returns the first status that is not 0. */
static int report(const struct found_jobs *found, const struct wait_options *options)
{
    int first = EXIT_MET;
    for (size_t i = 0; i < found->jobs.count; i++) {
        const struct listed_job *job = &found->jobs.items[i];
        const struct listed_batch *batch = job_search_batch_of(found, job);
        if (batch ? has_started_all(batch, options) : is_enough(job, options))
            continue;
        int status = batch ? report_batch(batch, job) : report_job(job);
        first = first != EXIT_MET ? first : status;
    }
    return first;
}

static int run(void *given, const struct operands *operands)
{
    struct wait_options *options = given;
    double deadline = options->seconds > 0 ? clock_now() + options->seconds : INFINITY;
    struct session session;
    struct found_jobs found = {0};
    int status = job_search_open(&session, &options->session);
    if (status == EXIT_MET)
        status = job_search_select(&session, &operands->words, SEARCH_LATEST, &found);
    if (status == EXIT_MET)
        status = await_jobs(&session, &found.jobs, options, deadline);
    for (size_t i = 0; status == EXIT_MET && i < found.jobs.count; i++) {
        struct listed_job *row = &found.jobs.items[i];
        struct listed_batch *batch = job_search_batch_of(&found, row);
        if (!batch)
            continue;
        status = await_batch(&session, batch, options, deadline);
        listed_job_clear(row);
        *row = listed_batch_row(batch);
    }
    if (found.jobs.count > 0 && options->json)
        output_json(job_search_write(&found, NULL));
    status =
        status == EXIT_MET ? report(&found, options) : command_own_status(&command_wait, status);
    job_search_free(&found);
    return session_close(&session, status);
}

#define AT(member) offsetof(struct wait_options, member)

static const struct option_spec specs[] = {
    {"started", 0, NULL, OPTION_FLAG, AT(started), "only until they have started"},
    {"for", 0, "TIME", OPTION_TIME, AT(seconds), "give up after this long, with 124"},
    {"max-silence", 0, "TIME", OPTION_TIME, AT(max_silence),
     "give up on hosts that are silent this long"},
};

static const struct command_options groups[] = {
    {&(const struct option_group){OPTION_SPECS(specs)}, 0, HELP_EXPLAINS},
    {&json_group, AT(json), HELP_EXPLAINS},
    {&hosts_group, AT(session), HELP_EXPLAINS},
    {NULL},
};

const struct command command_wait = {
    .name = "wait",
    .usage = "[OPTION...] JOB...",
    .summary = "wait for jobs or batches, and exit with the first status that is not 0",
    .examples = "gpufind run --detach --name baseline -- python train.py\n"
                "gpufind wait baseline && echo done\n",
    .operands = OPERANDS_OWN,
    .passes_job_status = true,
    .options_size = sizeof(struct wait_options),
    .options = groups,
    .run = run,
};
