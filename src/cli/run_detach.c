/* What `run --detach` leaves behind: a note of how to find the job, and a watch on its ranks. */
#include "gpufind/base/background.h"
#include "gpufind/base/clock.h"
#include "gpufind/base/file.h"
#include "gpufind/base/hint.h"
#include "gpufind/cli/output.h"
#include "gpufind/cli/run.h"
#include "gpufind/view/jobs.h"

static void print_job(const struct run *run, struct listed_job *job, const char *event,
                      const char *subject)
{
    if (run->options->json) {
        json_t *document =
            jobs_write(&(struct listed_jobs){job, 1}, &(struct snapshot){.time = clock_wall()});
        json_object_set_new(document, "id", json_text(job->id));
        output_json(document);
        return;
    }
    output_line("%s %s", event, subject);
    output_line("follow: gpufind logs%s -f %s", hint_options(HINT_HOSTS), job->id);
    output_line("stop: gpufind kill%s %s", hint_options(HINT_HOSTS), job->id);
    output_line("job: %s", job->id);
}

void run_print_pending(const struct run *run, const struct job_description *record, bool has_room)
{
    struct listed_job job = {.id = run->job.id,
                             .description = *record,
                             .state = LISTED_WAITING,
                             .pending = true,
                             .status = UNKNOWN};
    if (has_room)
        print_job(run, &job, "about to", "start");
    else
        print_job(run, &job, "waiting for", text_or(job.description.after, "GPUs"));
}

static struct listed_job describe_started(const struct run *run, const struct job *job,
                                          const struct assignment *assignment, const char *log)
{
    bool runs = !run->executor->scheduler;
    return (struct listed_job){.id = xstrdup(job->id),
                               .host = xstrdup(assignment->host),
                               .description = job_describe(job, run->start.setup, assignment),
                               .state = runs ? LISTED_RUNNING : LISTED_WAITING,
                               .status = UNKNOWN,
                               .started = runs ? clock_wall() : 0,
                               .log = xstrdup(log)};
}

void run_print_started(const struct run *run)
{
    struct listed_job job = describe_started(run, &run->job, &run->assignment, NULL);
    for (size_t i = 0; i < run->start.ranks.count; i++) {
        const struct rank *rank = &run->start.ranks.items[i];
        *APPEND(job.ranks, job.rank_count) =
            describe_started(run, &rank->job, rank->launch.assignment, rank->answer.path);
    }
    char *place = assignment_describe(&run->assignment);
    print_job(run, &job, "started on", place);
    free(place);
    listed_job_clear(&job);
}

void run_supervise(const struct run *run, const struct strings *hosts)
{
    const struct session_options *options = &run->options->session;
    struct strings words = {0};
    strings_add_each(&words, "gpufind", "wait", "--quiet", "--max-silence", "1d", run->job.id,
                     NULL);
    if (options->selection.path)
        strings_add_each(&words, "--config", options->selection.path, NULL);
    if (options->ssh_config)
        strings_add_each(&words, "--ssh-config", options->ssh_config, NULL);
    for (size_t i = 0; i < hosts->count; i++)
        strings_add_each(&words, "--hosts", hosts->items[i], NULL);
    char *self = file_own_program("gpufind");
    if (!self || !background_spawn(self, words.items))
        output_note("to have all ranks stopped if one fails, run: gpufind wait%s %s",
                    hint_options(HINT_HOSTS), run->job.id);
    free(self);
    strings_free(&words);
}
