#include "gpufind/job/launch.h"

#include <string.h>

#include "gpufind/base/text.h"
#include "gpufind/claim/change.h"
#include "gpufind/source/claims/claims.h"
#include "gpufind/source/slurm/slurm.h"

extern const char embedded_job_common_sh[];
extern const char embedded_job_wrapper_sh[];
extern const char embedded_job_launch_sh[];

void launch_add_common(struct buffer *script, const char *folder, bool on_cluster)
{
    buffer_assign(script, "folder", folder);
    buffer_add(script, embedded_job_common_sh);
    if (on_cluster)
        slurm_add_path_script(script);
}

static void add_export(struct buffer *script, const char *assignment)
{
    buffer_add(script, "export ");
    buffer_add_quoted(script, assignment);
    buffer_add(script, "\n");
}

static void add_job(struct buffer *script, const struct launch *launch)
{
    buffer_assign(script, "lease", launch->part ? launch->part->file : NULL);
    buffer_assign(script, "greeting", launch->greeting);
    buffer_assign(script, "job_id", launch->id);
    buffer_assign(script, "log", launch->log);
    buffer_format(script, "start_command() {\n%s\n}\n", launch->command);
}

/* Takes `jobs`, the text that sets a job's own variables. */
static char *wrapper_text(struct poller *poller, const struct launch *launch, struct buffer *jobs)
{
    struct buffer script = {0};
    launch_add_common(&script, launch->setup->folder, !launch->part);
    claims_add_functions(&script, changes_folder(poller, launch->host));
    if (!launch->part) /* before -e can change the PATH */
        buffer_add(&script, "srun=$(command -v srun)\n");
    buffer_format(&script, "%srun_command() {\n", buffer_text(jobs));
    for (size_t i = 0; i < launch->setup->environment.count; i++)
        add_export(&script, launch->setup->environment.items[i]);
    if (launch->part) {
        char *uuids = strings_join(&launch->part->uuids, ",");
        buffer_assign(&script, "export GPUFIND_HOST", launch->host);
        buffer_assign(&script, "export CUDA_DEVICE_ORDER", "PCI_BUS_ID");
        buffer_assign(&script, "export CUDA_VISIBLE_DEVICES", uuids);
        free(uuids);
    }
    buffer_format(&script, "start_command\n}\n%s", embedded_job_wrapper_sh);
    buffer_clear(jobs);
    return buffer_detach(&script);
}

static enum launch_result read_answer(const struct launch *launch, const char *output,
                                      const char *word, char **answer, struct error *error)
{
    struct strings lines = {0};
    strings_split(&lines, output, "\r\n");
    for (size_t i = 0; !*answer && i < lines.count; i++)
        if (text_starts(lines.items[i], word))
            *answer = xstrdup(lines.items[i] + strlen(word));
    const char *complaint = lines.count > 0 ? lines.items[lines.count - 1] : NULL;
    if (text_equal(complaint, "no-folder"))
        error_set(error, "%s has no folder %s; choose one with --chdir", launch->host,
                  launch->setup->folder);
    else if (complaint)
        error_set(error, "%s: %s", launch->host,
                  complaint + (text_starts(complaint, "gpufind: ") ? strlen("gpufind: ") : 0));
    else
        error_set(error, "%s did not say whether the job started", launch->host);
    enum launch_result failure = complaint ? LAUNCH_REFUSED : LAUNCH_UNKNOWN;
    strings_free(&lines);
    return *answer ? LAUNCH_DONE : failure;
}

static enum launch_result run(struct poller *poller, const struct launch *launch,
                              struct buffer *jobs, const char *call, const char *word,
                              char **answer, struct error *error)
{
    struct buffer script = {0};
    char *wrapper = wrapper_text(poller, launch, jobs);
    launch_add_common(&script, launch->setup->folder, !launch->part);
    buffer_assign(&script, "wrapper", wrapper);
    buffer_format(&script, "%s%s 2>&1\n", embedded_job_launch_sh, call);
    free(wrapper);
    struct task task = {.script = buffer_detach(&script)};
    poller_send(poller, launch->host, &task);
    *answer = NULL;
    enum launch_result result = LAUNCH_UNKNOWN;
    if (poller_finish(poller, &task))
        result = read_answer(launch, sections_find(&task.output, "launch"), word, answer, error);
    else
        error_set(error, "%s: %s", launch->host, task.error.text);
    task_clear(&task);
    return result;
}

enum launch_result launch_stage(struct poller *poller, const struct launch *launch, char **answer,
                                struct error *error)
{
    struct buffer job = {0};
    add_job(&job, launch);
    /* A cluster's name may lead to another login node next time, which shares only the home. */
    return run(poller, launch, &job, launch->part ? "stage /tmp" : "stage \"$HOME\"", "staged ",
               answer, error);
}

enum launch_result launch_detached(struct poller *poller, const struct launch *launch,
                                   char **answer, struct error *error)
{
    struct buffer job = {0};
    add_job(&job, launch);
    return run(poller, launch, &job, "detach", "started ", answer, error);
}

enum launch_result launch_array(struct poller *poller, const struct launch *tasks, size_t count,
                                const struct strings *options, char **answer, struct error *error)
{
    struct buffer jobs = {0};
    buffer_add(&jobs, "case $SLURM_ARRAY_TASK_ID in\n");
    for (size_t i = 0; i < count; i++) {
        buffer_format(&jobs, "%zu)\n", i);
        add_job(&jobs, &tasks[i]);
        buffer_add(&jobs, ";;\n");
    }
    buffer_add(&jobs, "esac\n");
    char *words = strings_join_quoted(options);
    char *call = xformat("submit %s", words);
    enum launch_result result = run(poller, tasks, &jobs, call, "submitted ", answer, error);
    free(call);
    free(words);
    return result;
}

char *launch_log_path(const char *name, const char *id)
{
    const char *slash = strrchr(name, '/');
    char *safe = xstrndup(slash ? slash + 1 : name, 60);
    for (char *at = safe; *(at += strspn(at, TEXT_ALPHANUMERIC "._-"));)
        *at = '_';
    char *path = xformat("gpufind-logs/%s-%s.log", safe, id);
    free(safe);
    return path;
}

void job_setup_free(struct job_setup *setup)
{
    free(setup->folder);
    strings_free(&setup->environment);
}
