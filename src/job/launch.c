#include "gpufind/job/launch.h"

#include <string.h>

#include "gpufind/job/executor.h"
#include "gpufind/job/executors.h"

extern const char embedded_job_record_sh[];
extern const char embedded_job_wrapper_sh[];
extern const char embedded_job_launch_sh[];

static const struct executor *executor_of(const struct launch *launch)
{
    return executor_of_host(launch->remote, launch->assignment->host);
}

/* A name without a value is unset. */
static void add_exports(struct buffer *script, const struct strings *variables)
{
    for (size_t i = 0; i < variables->count; i++)
        buffer_add_call(script, strchr(variables->items[i], '=') ? "export" : "unset",
                        variables->items[i], NULL);
}

/* The job's variables are set last of all, so that no name can disturb the wrapper. */
static struct buffer begin_wrapper(const struct launch *launch)
{
    struct buffer wrapper = {0};
    buffer_add(&wrapper, embedded_job_record_sh);
    changes_add_functions(&wrapper);
    executor_of(launch)->add_functions(&wrapper);
    buffer_add(&wrapper, embedded_job_wrapper_sh);
    buffer_add(&wrapper, "set_variables() {\ntrue\n");
    add_exports(&wrapper, &launch->setup->variables);
    add_exports(&wrapper, &launch->assignment->variables);
    buffer_add(&wrapper, "}\n");
    return wrapper;
}

/* Adds the lines that run one job: attached if there is a `greeting`, and otherwise detached. */
static void add_job(struct buffer *wrapper, const struct launch *launch, const struct job *job,
                    const char *greeting)
{
    const struct assignment *assignment = launch->assignment;
    buffer_add(wrapper, "start_command() {\n");
    if (job->launcher)
        buffer_format(wrapper, "set -- \"$(command -v %s)\"\n", job->launcher);
    buffer_format(wrapper, "set_variables\n%s\n}\n", job->command);
    buffer_add_call(wrapper, greeting ? "run_attached" : "run_detached",
                    remote_target(launch->remote, assignment->host)->group->settings.claim_folder,
                    assignment->lease.count > 0 ? assignment->lease.parts[0].file : "",
                    units_number(CLAIM_LEASE_SECONDS, "").text, launch->setup->folder,
                    greeting ? greeting : job->id, greeting ? NULL : job->log, NULL);
}

/* Sets the task up to call `function` of job_launch.sh on the wrapper. */
static void prepare_task(struct launch *launch, const char *function, struct buffer *wrapper)
{
    struct task *task = &launch->task;
    buffer_add(&task->functions, embedded_job_record_sh);
    buffer_add(&task->functions, embedded_job_launch_sh);
    executor_of(launch)->add_functions(&task->functions);
    strings_add_each(&task->call, "launch", launch->setup->folder, function, NULL);
    strings_adopt(&task->call, buffer_detach(wrapper));
}

void launch_staged(struct launch *launch, const struct job *job, const char *greeting)
{
    struct buffer wrapper = begin_wrapper(launch);
    add_job(&wrapper, launch, job, greeting);
    prepare_task(launch, "stage", &wrapper);
    strings_add(&launch->task.call, executor_of(launch)->staging_folder);
    remote_send(launch->remote, launch->assignment->host, &launch->task);
}

void launch_detached(struct launch *launch, const struct job *job)
{
    struct buffer wrapper = begin_wrapper(launch);
    add_job(&wrapper, launch, job, NULL);
    prepare_task(launch, "detach", &wrapper);
    remote_send(launch->remote, launch->assignment->host, &launch->task);
}

void launch_submitted(struct launch *launch, const struct job *jobs, size_t count)
{
    struct buffer wrapper = begin_wrapper(launch);
    buffer_format(&wrapper, "case %s in\n", executor_of(launch)->job_index);
    for (size_t i = 0; i < count; i++) {
        buffer_format(&wrapper, "%zu)\n", i);
        add_job(&wrapper, launch, &jobs[i], NULL);
        buffer_add(&wrapper, ";;\n");
    }
    buffer_add(&wrapper, "esac\n");
    prepare_task(launch, "submit_jobs", &wrapper);
    strings_extend(&launch->task.call, &launch->assignment->options);
    remote_send(launch->remote, launch->assignment->host, &launch->task);
}

static bool read_success(const char *line, struct launch_answer *answer)
{
    static struct pattern success = {.source =
                                         "^(?:(?:staged|started (\\d+)) (.+)|submitted (.+))"};
    struct match match;
    if (!pattern_match(&success, line, &match))
        return false;
    *answer = (struct launch_answer){.pid = match_number(&match, 1),
                                     .path = match_text(&match, 2),
                                     .scheduler_id = match_text(&match, 3)};
    return true;
}

/* `complaint` is the last line that the host printed, or NULL. */
static void explain_failure(const struct launch *launch, const char *complaint, struct error *error)
{
    static const char own_prefix[] = "gpufind: ";
    const char *host = launch->assignment->host;
    if (!launch->task.ran)
        error_set_kind(error, ERROR_NO_ANSWER, "%s: %s", host, launch->task.error.text);
    else if (!complaint)
        error_set_kind(error, ERROR_NO_ANSWER, "%s did not say whether the job started", host);
    else if (text_equal(complaint, "no-folder"))
        error_set_kind(error, executor_of(launch)->classify_refusal(complaint),
                       "%s has no folder %s; choose one with --chdir", host, launch->setup->folder);
    else
        error_set_kind(error, executor_of(launch)->classify_refusal(complaint), "%s: %s", host,
                       complaint + (text_starts(complaint, own_prefix) ? strlen(own_prefix) : 0));
}

bool launch_finish(struct launch *launch, struct launch_answer *answer, struct error *error)
{
    *answer = (struct launch_answer){0};
    struct strings lines = {0};
    strings_split(&lines, launch->task.ran ? sections_find(&launch->task.output, "launch") : NULL,
                  "\r\n");
    bool launched = false;
    for (size_t i = 0; !launched && i < lines.count; i++)
        launched = read_success(lines.items[i], answer);
    if (!launched)
        explain_failure(launch, lines.count > 0 ? lines.items[lines.count - 1] : NULL, error);
    strings_free(&lines);
    task_clear(&launch->task);
    return launched;
}

void launch_answer_free(struct launch_answer *answer)
{
    free(answer->path);
    free(answer->scheduler_id);
    *answer = (struct launch_answer){0};
}
