#include "gpufind/job/setup.h"

#include <limits.h>
#include <string.h>

#include "gpufind/config/project_load.h"
#include "gpufind/job/exports.h"
#include "gpufind/job/repeat.h"
#include "gpufind/sync/links.h"
#include "gpufind/sync/state.h"

extern const char embedded_job_devices_sh[];
extern const char embedded_job_setup_sh[];

static bool choose_folder(const char *chosen, struct job_setup *setup, struct error *error)
{
    char *here = project_current_folder();
    if (chosen && strchr("/~", chosen[0]))
        setup->folder = xstrdup(chosen);
    else if (here)
        setup->folder = chosen ? xformat("%s/%s", here, chosen) : xstrdup(here);
    free(here);
    return setup->folder || error_set(error, "the current folder is gone; choose one with --chdir");
}

/* A scheduler does not say which paths its nodes have, so each node looks for itself. */
static char *link_checks(const struct job_setup *setup)
{
    struct buffer checks = {0};
    for (size_t i = 0; i < setup->link_names.count; i++)
        if (*setup->link_paths.items[i])
            buffer_add_call(&checks, "gpufind_check_link", setup->link_names.items[i],
                            setup->link_paths.items[i], NULL);
    return checks.data;
}

static void add_setup_steps(const char *checks, const struct strings *steps, bool in_batch,
                            struct job_setup *setup)
{
    struct buffer script = {0};
    buffer_format(&script, "GPUFIND_SETUP=%s%sgpufind_steps() {\n%s", embedded_job_devices_sh,
                  embedded_job_setup_sh, text_or(checks, ""));
    for (size_t i = 0; i < steps->count; i++)
        buffer_add_call(&script, "gpufind_step", steps->items[i], NULL);
    buffer_format(&script, "}\ngpufind_start %s \"$@\"\n", in_batch ? "batch" : "run");
    strings_adopt(&setup->variables, buffer_detach(&script));
    strings_add_each(&setup->prefix, "/bin/sh", "-c",
                     "eval \"${GPUFIND_SETUP?was not exported to the job}\"", "gpufind", NULL);
}

static void warn_of_unmatched_patterns(const struct strings *exports, setup_warner *warn)
{
    for (size_t i = 0; i < exports->count; i++) {
        struct strings names = exports_matching(exports->items[i]);
        if (exports_is_pattern(exports->items[i]) && names.count == 0)
            warn("no variable here matches '%s'; is it exported?", exports->items[i]);
        strings_free(&names);
    }
}

static void warn_of_python_environment(const struct strings *variables, setup_warner *warn)
{
    const char *python = text_or(getenv("VIRTUAL_ENV"), text_or(getenv("CONDA_PREFIX"), NULL));
    bool sends_path = false;
    for (size_t i = 0; i < variables->count; i++)
        sends_path = sends_path || text_starts(variables->items[i], "PATH=");
    if (python && !sends_path)
        warn("the environment %s is active here but not for the job; add -e PATH to use it",
             python);
}

static bool gives_time(const struct strings *scheduler_options)
{
    for (size_t i = 0; i < scheduler_options->count; i++)
        if (text_starts(scheduler_options->items[i], "--time="))
            return true;
    return false;
}

bool setup_default_time(const struct job_setup *setup, const struct executor *executor,
                        const struct config *config, struct request *request, struct error *error)
{
    if (request->time_given || gives_time(&setup->scheduler_options))
        return true;
    long shortest = LONG_MAX;
    long longest = 0;
    for (size_t i = 0; i < config->target_count; i++) {
        shortest = MIN(shortest, config->targets[i].group->settings.time_limit);
        longest = MAX(longest, config->targets[i].group->settings.time_limit);
    }
    request->time_limit = shortest > 0 ? longest : 0;
    return !executor->scheduler || shortest >= longest ||
           error_set(error, "the clusters differ in the key time; choose one with --slurm=NAME, or "
                            "give --time");
}

bool setup_make(struct job_setup *setup, const struct job_options *options,
                const struct executor *executor, struct request *request, bool in_batch,
                setup_warner *warn, struct error *error)
{
    *setup = (struct job_setup){
        .on_end = options->on_end, .notify = options->notify, .sync = options->sync};
    bool valid = executor->check_request(request, error);
    for (size_t i = 0; valid && i < options->scheduler_options.count; i++)
        valid = executor->check_option(options->scheduler_options.items[i], in_batch, error);
    if (valid && request->time_given && gives_time(&options->scheduler_options))
        valid =
            error_set(error, "--time and --slurm-option=--time both set the time limit; keep one");
    valid = valid && choose_folder(options->folder, setup, error);
    valid = valid && exports_expand(&options->exports, &setup->variables, error);
    valid = valid && links_read(&options->links, setup, error);
    if (valid && options->sync)
        valid = state_prepare(setup, in_batch, executor->scheduler ? NULL : &request->needs, error);
    else if (valid && options->links.count > 0)
        valid = error_set(error, "--link makes a link in a snapshot; add --sync");
    if (!valid)
        return false;
    strings_extend(&setup->scheduler_options, &options->scheduler_options);
    setup->options =
        repeat_options(setup, &options->links, &options->exports, in_batch ? NULL : request);
    repeat_omit(setup, "--setup", options->setup.count > 0);
    repeat_omit(setup, "--on-end", options->on_end != NULL);
    repeat_omit(setup, "--notify", options->notify != NULL);
    warn_of_unmatched_patterns(&options->exports, warn);
    char *checks = executor->scheduler ? link_checks(setup) : NULL;
    if (checks || options->setup.count > 0)
        add_setup_steps(checks, &options->setup, in_batch, setup);
    if (options->setup.count == 0)
        warn_of_python_environment(&setup->variables, warn);
    free(checks);
    return true;
}
