#include "gpufind/job/slurm_executor.h"

#include <math.h>

#include "gpufind/fleet/partition.h"
#include "gpufind/source/slurm/slurm.h"

extern const char embedded_slurm_executor_sh[];

/* Slurm's MaxArraySize, unless a site changes it. */
enum { MAX_TASKS = 1000 };

static void add_functions(struct buffer *script)
{
    slurm_add_find_function(script);
    buffer_add(script, embedded_slurm_executor_sh);
}

static bool check_option(const char *option, bool in_batch, struct error *error)
{
    if (!text_starts(option, "--"))
        return error_set(error,
                         "give Slurm's options in their long form, as in --slurm-option=--time=60");
    if (in_batch && (text_starts(option, "--j") || text_starts(option, "--ar")))
        return error_set(error, "gpufind follows a batch by its job name and array; leave out %s",
                         option);
    return true;
}

/* After these complaints of sbatch, Slurm may have taken the jobs all the same. */
static enum error_kind classify_refusal(const char *complaint)
{
    return text_has(complaint, "timed out") || text_has(complaint, "Zero Bytes") ? ERROR_NO_ANSWER
                                                                                 : ERROR_REJECTED;
}

static void assign(struct assignment *assignment, const struct partition_choice *choice,
                   const struct request *request)
{
    *assignment = (struct assignment){.host = xstrdup(choice->cluster->name)};
    partition_options(choice, request, &assignment->options);
}

static bool schedule(const struct snapshot *snapshot, const struct request *request, double wait,
                     struct assignment *assignment, struct error *error)
{
    struct partition_choice choice;
    if (!partition_choose_or_queue(snapshot, request, &choice))
        return error_set(error, "no partition could ever meet the request");
    if (wait <= 0 && !partition_possible(snapshot, request))
        return error_set_kind(error, ERROR_REJECTED,
                              "%s has no room now; add --wait to join its queue",
                              choice.cluster->name);
    assign(assignment, &choice, request);
    if (wait > 0 && wait < 366.0 * DAY)
        strings_adopt(&assignment->options, xformat("--immediate=%ld", lround(ceil(wait))));
    /* srun then reports its own failures with the statuses that gpufind run does. */
    strings_add_each(&assignment->variables, "SLURM_EXIT_IMMEDIATE=124", "SLURM_EXIT_ERROR=125",
                     NULL);
    return true;
}

static char *build_command(struct job *job, const struct strings *words,
                           const struct assignment *assignment, const struct job_setup *setup,
                           bool with_terminal)
{
    struct strings arguments = {0};
    strings_add(&arguments, with_terminal ? "--pty" : "--quit-on-interrupt");
    strings_extend(&arguments, &assignment->options);
    strings_extend(&arguments, &setup->scheduler_options);
    strings_add(&arguments, "--");
    strings_extend(&arguments, words);
    char *quoted = strings_join_quoted(&arguments);
    job->launcher = "srun";
    job->command = xformat("exec \"$1\" %s", quoted);
    char *shown = xformat(" srun %s", quoted);
    free(quoted);
    strings_free(&arguments);
    return shown;
}

static bool could_run(const struct snapshot *snapshot, const struct request *request,
                      struct error *reason)
{
    if (partition_choose_or_queue(snapshot, request, &(struct partition_choice){0}))
        return true;
    char *wanted = request_describe(request);
    error_set(reason, "no partition could ever give %s", wanted);
    free(wanted);
    return false;
}

/* The first waiting job, and those with the same request, make one array. */
static bool make_plan(const struct snapshot *snapshot, const struct job_queue *queue,
                      struct plan *plan)
{
    const struct request *request = queue->jobs[0].request;
    struct partition_choice choice;
    /* Slurm limits each array by itself, so under --max-gpus the arrays go one after another. */
    if ((queue->max_gpus > 0 && queue->held_gpus > 0) ||
        !partition_choose_or_queue(snapshot, request, &choice))
        return false;
    struct token array = text_random();
    for (size_t i = 0; i < queue->count && plan->count < MAX_TASKS; i++) {
        if (request_equal(queue->jobs[i].request, request)) {
            strings_adopt(&plan->ids, xformat("%s-%zu", array.text, plan->count));
            *APPEND(plan->positions, plan->count) = i;
        }
    }
    assign(&plan->assignment, &choice, request);
    struct label at_once = units_label("%%%ld", queue->max_gpus / (request->gpus * request->nodes));
    strings_adopt(&plan->assignment.options, xformat("--job-name=gpufind-%s", array.text));
    strings_adopt(&plan->assignment.options, xformat("--array=0-%zu%s", plan->count - 1,
                                                     queue->max_gpus > 0 ? at_once.text : ""));
    return true;
}

const struct executor slurm_executor = {
    .scheduler = "Slurm",
    .add_functions = add_functions,
    /* The cluster's name may lead to another login node next time, which shares only the home. */
    .staging_folder = "~",
    .job_index = "$SLURM_ARRAY_TASK_ID",
    .status_interval = 1,
    .lost_reason = "it left Slurm's queue without a result",
    .check_request = partition_check_request,
    .check_option = check_option,
    .classify_refusal = classify_refusal,
    .schedule = schedule,
    .build_command = build_command,
    .could_run = could_run,
    .plan = make_plan,
};
