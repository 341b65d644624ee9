#include "gpufind/job/launch.h"

#include <string.h>

#include "gpufind/base/utf8.h"
#include "gpufind/executor/executor.h"
#include "gpufind/executor/executors.h"

extern const char embedded_job_record_sh[];
extern const char embedded_job_wrapper_sh[];
extern const char embedded_job_leftovers_sh[];
extern const char embedded_job_time_limit_sh[];
extern const char embedded_job_retry_sh[];
extern const char embedded_job_hook_sh[];
extern const char embedded_job_events_sh[];
extern const char embedded_job_attached_sh[];
extern const char embedded_job_launch_sh[];
extern const char embedded_stored_json_sh[];
extern const char embedded_stored_wrapper_sh[];

enum manner {
    MANNER_ATTACHED,
    MANNER_ON_TERMINAL,
    MANNER_DETACHED,
    MANNER_SUBMITTED,
    MANNER_STORED
};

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
static void add_variables_function(struct buffer *script, const struct launch *launch,
                                   enum manner manner)
{
    buffer_add(script, "set_variables() {\nset -- \"$gpufind_id\"\nexport PYTHONUNBUFFERED=1\n");
    add_exports(script, &launch->setup->variables);
    add_exports(script, &launch->assignment->variables);
    if (manner == MANNER_STORED)
        buffer_add(script, "export_devices\n");
    if (launch->setup->name) {
        buffer_add(script, "export ");
        buffer_add_assignment(script, "GPUFIND_JOB_NAME", launch->setup->name);
    }
    buffer_add(script, "export GPUFIND_RECORD=\"$1\" GPUFIND_JOB_ID=\"${1%n*}\"\n}\n");
}

const char *launch_notify_command(const struct job_setup *setup, const struct target *target)
{
    return setup->notify ? setup->notify : text_or(target->group->settings.notify, "");
}

/* A scheduler may keep a submitted script for good, and a batch's tasks have no use for tokens. */
static void add_events(struct buffer *wrapper, const struct launch *launch, enum manner manner)
{
    const struct job_setup *setup = launch->setup;
    const struct target *target = remote_target(launch->remote, launch->assignment->host);
    bool is_kept = manner == MANNER_SUBMITTED && executor_of(launch)->scheduler;
    char *hosts = strings_join(&launch->assignment->all_hosts, " ");
    buffer_add_assignment(wrapper, "gpufind_notify",
                          is_kept ? "" : launch_notify_command(setup, target));
    buffer_add_assignment(wrapper, "gpufind_name", text_or(setup->name, ""));
    buffer_add_assignment(wrapper, "gpufind_hosts", text_or(hosts, ""));
    buffer_add_assignment(wrapper, "gpufind_waited", setup->waited ? "yes" : "");
    buffer_add_assignment(wrapper, "gpufind_in_batch", setup->batch ? "yes" : "");
    free(hosts);
}

static void add_retries(struct buffer *wrapper, const struct job_setup *setup)
{
    buffer_format(wrapper, "gpufind_retries=%ld gpufind_failures=%ld\n", setup->retries,
                  setup->failures);
    if (setup->retries > 0)
        buffer_add_assignment(wrapper, "gpufind_pending", text_or(setup->pending, ""));
}

/* The start of a wrapper, which is the same for all the jobs of a batch. */
static struct buffer common_part(const struct launch *launch, enum manner manner)
{
    struct buffer wrapper = {0};
    buffer_add(&wrapper, embedded_job_record_sh);
    changes_add_functions(&wrapper);
    executor_of(launch)->add_functions(&wrapper);
    buffer_add(&wrapper, embedded_job_wrapper_sh);
    buffer_add(&wrapper, embedded_job_leftovers_sh);
    buffer_add(&wrapper, embedded_job_time_limit_sh);
    buffer_add(&wrapper, embedded_job_hook_sh);
    buffer_add(&wrapper, embedded_job_events_sh);
    if (launch->setup->retries > 0)
        buffer_add(&wrapper, embedded_job_retry_sh);
    if (manner < MANNER_DETACHED)
        buffer_add(&wrapper, embedded_job_attached_sh);
    return wrapper;
}

/* Adds what follows the common part to `wrapper`, and returns that. */
static struct buffer with_settings(struct buffer wrapper, const struct launch *launch,
                                   enum manner manner)
{
    const struct settings *settings =
        &remote_target(launch->remote, launch->assignment->host)->group->settings;
    add_events(&wrapper, launch, manner);
    add_retries(&wrapper, launch->setup);
    add_variables_function(&wrapper, launch, manner);
    buffer_add_assignment(&wrapper, "gpufind_on_end",
                          launch->setup->on_end ? launch->setup->on_end
                                                : text_or(settings->on_end, ""));
    buffer_add_assignment(&wrapper, "gpufind_has_peers",
                          launch->assignment->all_hosts.count > 1 ? "yes" : "");
    buffer_add_assignment(&wrapper, "gpufind_commit", text_or(launch->setup->commit, ""));
    buffer_add_assignment(&wrapper, "gpufind_uncommitted", launch->setup->uncommitted ? "yes" : "");
    buffer_add(&wrapper, "with_records true\n");
    return wrapper;
}

struct buffer launch_definitions(const struct launch *launch)
{
    return with_settings(common_part(launch, MANNER_DETACHED), launch, MANNER_DETACHED);
}

static char *start_text(const struct job_setup *setup, const struct job *job)
{
    struct buffer text = {0};
    buffer_add(&text, text_or(setup->start_script, ""));
    if (job->launcher)
        buffer_format(&text, "set -- \"$(command -v %s)\" \"$gpufind_record\"\n", job->launcher);
    buffer_add(&text, "unset GPUFIND_WRAPPER\nset_variables\n");
    if (setup->start_script)
        buffer_add(&text, "export PYTHONPATH=\"$GPUFIND_PYTHON${PYTHONPATH:+:$PYTHONPATH}\"\n");
    buffer_format(&text, "%s\n", job->command);
    return buffer_detach(&text);
}

/* On a terminal, the text is run by a shell that has none of the wrapper's definitions. */
static void add_start_function(struct buffer *wrapper, const struct launch *launch,
                               const struct job *job, enum manner manner)
{
    char *text = start_text(launch->setup, job);
    buffer_add(wrapper, "start_command() {\n");
    if (manner == MANNER_STORED)
        buffer_add(wrapper, "set -- \"$gpufind_line\"\n");
    if (manner == MANNER_ON_TERMINAL) {
        struct buffer whole = {0};
        buffer_add_assignment(&whole, "gpufind_id", job->id);
        buffer_add(&whole, "gpufind_record=$HOME/" JOB_RECORDS "/$gpufind_id\n");
        add_variables_function(&whole, launch, manner);
        buffer_add(&whole, text);
        buffer_add_call(wrapper, "on_terminal", whole.data, NULL);
        buffer_clear(&whole);
    } else {
        buffer_add(wrapper, text);
    }
    buffer_add(wrapper, "}\n");
    free(text);
}

static char *description_text(const struct launch *launch, const struct job *job)
{
    struct job_description description = job_describe(job, launch->setup, launch->assignment);
    char *text = json_finish(record_write(&job_description_schema, &description), false);
    record_clear(&job_description_schema, &description);
    return text;
}

static bool is_described_at_submission(const struct launch *launch, enum manner manner)
{
    return manner == MANNER_SUBMITTED && executor_of(launch)->scheduler;
}

long launch_time_limit(const struct launch *launch, const struct job *job)
{
    if (executor_of(launch)->scheduler)
        return 0;
    const struct target *target = remote_target(launch->remote, launch->assignment->host);
    return job->time_limit == UNKNOWN ? target->group->settings.time_limit : job->time_limit;
}

static void add_command(struct buffer *wrapper, const struct launch *launch, const struct job *job,
                        enum manner manner)
{
    add_start_function(wrapper, launch, job, manner);
    buffer_add_assignment(wrapper, "gpufind_program",
                          launch->setup->inherits ? "" : text_or(job->program, ""));
    buffer_format(wrapper, "gpufind_time_limit=%ld\n", launch_time_limit(launch, job));
}

char *launch_stored_wrapper(const struct launch *launch, const struct job *job, bool has_waited)
{
    struct buffer wrapper =
        with_settings(common_part(launch, MANNER_STORED), launch, MANNER_STORED);
    buffer_add(&wrapper, text_or(launch->setup->launch_script, ""));
    buffer_add(&wrapper, embedded_stored_json_sh);
    buffer_add(&wrapper, embedded_stored_wrapper_sh);
    add_command(&wrapper, launch, job, MANNER_STORED);
    buffer_add_assignment(&wrapper, "gpufind_waited", has_waited ? "yes" : "");
    return buffer_detach(&wrapper);
}

/* Adds the lines that run one job. */
static void add_job(struct buffer *wrapper, const struct launch *launch, const struct job *job,
                    enum manner manner)
{
    const char *greeting = manner < MANNER_DETACHED ? launch->greeting.text : NULL;
    const struct assignment *assignment = launch->assignment;
    add_command(wrapper, launch, job, manner);
    char *description =
        is_described_at_submission(launch, manner) ? xstrdup("") : description_text(launch, job);
    char *place = assignment_describe(assignment);
    char *text = utf8_clean(text_or(job->text, ""));
    buffer_add_call(wrapper, greeting ? "run_attached" : "run_detached",
                    remote_target(launch->remote, assignment->host)->group->settings.claim_folder,
                    assignment->lease.count > 0 ? assignment->lease.parts[0].file : "",
                    units_number(CLAIM_LEASE_SECONDS, "").text, launch->setup->folder, job->id,
                    greeting ? greeting : job->log,
                    manner == MANNER_SUBMITTED ? executor_of(launch)->submitted_kind
                                               : executor_of(launch)->kind,
                    description, text, place, NULL);
    free(text);
    free(place);
    free(description);
}

/* Sets the task up to call `function` of job_launch.sh. `wrapper` lacks the common part. */
static void prepare_task(struct launch *launch, const char *function, struct buffer *wrapper,
                         const struct job *first, enum manner manner)
{
    struct task *task = &launch->task;
    struct buffer common = common_part(launch, manner);
    buffer_add_assignment(&task->functions, "gpufind_common", common.data);
    buffer_clear(&common);
    buffer_add(&task->functions, embedded_job_record_sh);
    buffer_add(&task->functions, embedded_job_launch_sh);
    executor_of(launch)->add_functions(&task->functions);
    strings_add_each(&task->call, "launch", first->id, launch->setup->folder, NULL);
    if (launch->setup->launch_script) {
        buffer_add(&task->functions, launch->setup->launch_script);
        strings_add(&task->call, "with_snapshot");
    }
    strings_add(&task->call, function);
    strings_adopt(&task->call, buffer_detach(wrapper));
}

void launch_staged(struct launch *launch, const struct job *job, bool with_terminal)
{
    const struct target *target = remote_target(launch->remote, launch->assignment->host);
    launch->staged_id = job->id;
    launch->with_terminal = with_terminal;
    if (!with_terminal || !destination_is_local(&target->destination))
        launch->greeting = text_random();
    enum manner manner = with_terminal ? MANNER_ON_TERMINAL : MANNER_ATTACHED;
    struct buffer wrapper = with_settings((struct buffer){0}, launch, manner);
    add_job(&wrapper, launch, job, manner);
    prepare_task(launch, "stage", &wrapper, job, manner);
    remote_send(launch->remote, launch->assignment->host, &launch->task);
}

void launch_unstage(struct launch *launch, const struct launch_answer *answer)
{
    buffer_format(&launch->task.functions, "remove_wrapper() { rm -f %s; }\n", answer->path);
    strings_add(&launch->task.call, "remove_wrapper");
    remote_send(launch->remote, launch->assignment->host, &launch->task);
}

void launch_detached(struct launch *launch, const struct job *job)
{
    struct buffer wrapper = with_settings((struct buffer){0}, launch, MANNER_DETACHED);
    add_job(&wrapper, launch, job, MANNER_DETACHED);
    prepare_task(launch, "detach", &wrapper, job, MANNER_DETACHED);
    remote_send(launch->remote, launch->assignment->host, &launch->task);
}

/* Jobs that wait in a scheduler's queue have no wrapper yet to write their records. */
static void add_describe_function(struct launch *launch, const struct job *jobs, size_t count)
{
    struct buffer *script = &launch->task.functions;
    buffer_format(script,
                  "describe_job() { write_description \"$1\" %s \"$2\" \"$PWD/$3\"; }\n"
                  "describe_jobs() {\n",
                  executor_of(launch)->submitted_kind);
    for (size_t i = 0; i < count; i++) {
        char *description = description_text(launch, &jobs[i]);
        buffer_add_call(script, "describe_job", jobs[i].id, description, jobs[i].log, NULL);
        free(description);
    }
    buffer_add(script, "}\n");
}

void launch_submitted(struct launch *launch, const struct job *jobs, size_t count)
{
    struct buffer wrapper = with_settings((struct buffer){0}, launch, MANNER_SUBMITTED);
    buffer_format(&wrapper, "case %s in\n", executor_of(launch)->job_index);
    for (size_t i = 0; i < count; i++) {
        buffer_format(&wrapper, "%zu)\n", i);
        add_job(&wrapper, launch, &jobs[i], MANNER_SUBMITTED);
        buffer_add(&wrapper, ";;\n");
    }
    buffer_add(&wrapper, "esac\n");
    bool described = is_described_at_submission(launch, MANNER_SUBMITTED);
    prepare_task(launch, described ? "submit_if_room" : "submit_jobs", &wrapper, &jobs[0],
                 MANNER_SUBMITTED);
    if (described)
        add_describe_function(launch, jobs, count);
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
    else if (text_equal(complaint, "lapsed"))
        error_set_kind(error, ERROR_LAPSED, "%s: the GPUs were not taken up in time; try again",
                       host);
    else if (text_equal(complaint, "no-folder"))
        error_set_kind(error, executor_of(launch)->classify_refusal(complaint),
                       "%s has no folder %s; choose one with --chdir", host, launch->setup->folder);
    else if (text_starts(complaint, own_prefix))
        error_set_kind(error, executor_of(launch)->classify_refusal(complaint), "%s: %s", host,
                       complaint + strlen(own_prefix));
    else
        error_set_kind(error, executor_of(launch)->classify_refusal(complaint), "%s: '%s'", host,
                       complaint);
}

/* The host's answer becomes part of a command, so it may hold nothing that a shell would read. */
static bool check_staged_path(const struct launch *launch, struct launch_answer *answer,
                              struct error *error)
{
    if (text_equal(answer->path, "home"))
        alloc_replace(&answer->path, xformat("\"$HOME\"/" JOB_RECORDS "/%s.sh", launch->staged_id));
    else if (!text_made_of(answer->path, TEXT_ALPHANUMERIC "/._-"))
        launch_answer_free(answer);
    return answer->path || error_set(error, "%s did not say where it put the job; try --detach",
                                     launch->assignment->host);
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
    const char *last = lines.count > 0 ? lines.items[lines.count - 1] : NULL;
    if (!launched)
        explain_failure(launch, last, error);
    if (!launched && text_starts(last, "program "))
        answer->exit_status = units_leading_number(last + strlen("program "));
    strings_free(&lines);
    task_clear(&launch->task);
    return launched && (!launch->staged_id || check_staged_path(launch, answer, error));
}

void launch_answer_free(struct launch_answer *answer)
{
    free(answer->path);
    free(answer->scheduler_id);
    *answer = (struct launch_answer){0};
}
