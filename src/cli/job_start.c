#include "gpufind/cli/job_start.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "gpufind/cli/command.h"
#include "gpufind/cli/output.h"

/* Returns the path as the shell spells it, since hosts may share only a link or an automount. */
static char *current_folder(void)
{
    const char *spelt = getenv("PWD");
    struct stat named;
    struct stat real;
    if (spelt && spelt[0] == '/' && stat(spelt, &named) == 0 && stat(".", &real) == 0 &&
        named.st_dev == real.st_dev && named.st_ino == real.st_ino)
        return xstrdup(spelt);
    return getcwd(NULL, 0);
}

static bool choose_folder(const char *chosen, struct job_setup *setup, struct error *error)
{
    char *here = current_folder();
    if (chosen && strchr("/~", chosen[0]))
        setup->folder = xstrdup(chosen);
    else if (here)
        setup->folder = chosen ? xformat("%s/%s", here, chosen) : xstrdup(here);
    free(here);
    return setup->folder || error_set(error, "the current folder is gone; choose one with --chdir");
}

static bool add_variable(const char *given, struct strings *variables, struct error *error)
{
    char *name = xstrndup(given, strcspn(given, "="));
    const char *value = strchr(given, '=') ? strchr(given, '=') + 1 : getenv(name);
    size_t before = variables->count;
    if (!text_made_of(name, TEXT_ALPHANUMERIC "_") || strchr(TEXT_DIGITS, name[0]))
        error_set(error, "'%s' is not a variable's name; write -e NAME or -e NAME=VALUE", name);
    else if (text_equal(name, "CUDA_VISIBLE_DEVICES"))
        error_set(error, "gpufind sets CUDA_VISIBLE_DEVICES itself; leave it out");
    else if (!value)
        error_set(error, "%s is not set here; write -e %s=VALUE", name, name);
    else
        strings_adopt(variables, xformat("%s=%s", name, value));
    free(name);
    return variables->count > before;
}

static void warn_of_python_environment(const struct strings *variables)
{
    const char *python = text_or(getenv("VIRTUAL_ENV"), text_or(getenv("CONDA_PREFIX"), NULL));
    bool sends_path = false;
    for (size_t i = 0; i < variables->count; i++)
        sends_path = sends_path || text_starts(variables->items[i], "PATH=");
    if (python && !sends_path)
        output_note("the environment %s is active here but not for the job; add -e PATH to use it",
                    python);
}

int job_start_setup(const struct job_options *options, const struct executor *executor,
                    const struct request *request, bool in_batch, struct job_setup *setup)
{
    *setup = (struct job_setup){.on_end = options->on_end, .sync = options->sync};
    struct error error;
    bool valid = executor->check_request(request, &error);
    for (size_t i = 0; valid && i < options->scheduler_options.count; i++)
        valid = executor->check_option(options->scheduler_options.items[i], in_batch, &error);
    valid = valid && choose_folder(options->folder, setup, &error);
    for (size_t i = 0; valid && i < options->exports.count; i++)
        valid = add_variable(options->exports.items[i], &setup->variables, &error);
    if (!valid)
        return output_fail(EXIT_USAGE, "%s", error.text);
    strings_extend(&setup->scheduler_options, &options->scheduler_options);
    warn_of_python_environment(&setup->variables);
    return EXIT_MET;
}
