#include "gpufind/job/repeat.h"

#include <string.h>

#include "gpufind/base/hint.h"
#include "gpufind/sync/store.h"

static void add_figure(struct strings *words, const char *option, long figure, const char *unit)
{
    if (figure > 0)
        strings_add_each(words, option, units_number(figure, unit).text, NULL);
}

static void add_flag(struct strings *words, const char *option, bool is_set)
{
    if (is_set)
        strings_add(words, option);
}

static void add_request(struct strings *words, const struct request *request)
{
    add_figure(words, "-n", request->gpus > 1 ? request->gpus : 0, "");
    add_figure(words, "--nodes", request->nodes > 1 ? request->nodes : 0, "");
    add_figure(words, "-m", request->memory_mib, "M");
    add_figure(words, "--vram", request->vram_mib, "M");
    add_figure(words, "--cpus", request->cpus, "");
    add_figure(words, "--ram", request->ram_mib, "M");
    add_flag(words, "--share", request->share);
    add_flag(words, "--mig", request->mig);
    add_flag(words, "--vendor=amd", request->vendor == VENDOR_AMD);
    if (request->model)
        strings_add_each(words, "--model", model_filter_text(request->model), NULL);
    if (request->cuda > 0)
        strings_add_each(words, "--cuda", resources_format_cuda(request->cuda).text, NULL);
    if (request->time_given)
        strings_add_each(
            words, "--time",
            request->time_limit > 0 ? units_number(request->time_limit, "s").text : "none", NULL);
    for (size_t i = 0; i < request->needs.count; i++) {
        const struct need *need = &request->needs.items[i];
        if (need->disk_mib > 0)
            strings_adopt(words, xformat("--disk=%s=%ldM", need->path, need->disk_mib));
        else if (!need->title)
            strings_add_each(words, "--needs", need->path, NULL);
    }
}

char *repeat_options(const struct job_setup *setup, const struct strings *links,
                     const struct strings *exports, const struct request *request)
{
    struct strings words = {0};
    if (request)
        add_request(&words, request);
    add_flag(&words, "--sync", setup->sync);
    for (size_t i = 0; i < links->count; i++)
        strings_add_each(&words, "--link", links->items[i], NULL);
    for (size_t i = 0; i < setup->scheduler_options.count; i++)
        strings_adopt(&words, xformat("--slurm-option=%s", setup->scheduler_options.items[i]));
    for (size_t i = 0; i < exports->count; i++) {
        const char *given = exports->items[i];
        strings_add(&words, "-e");
        strings_adopt(&words, xstrndup(given, strcspn(given, "=")));
    }
    char *text = strings_join_quoted(&words);
    strings_free(&words);
    return text;
}

void repeat_add_retries(struct job_setup *setup)
{
    const char *before = text_or(setup->options, "");
    if (setup->retries > 0)
        alloc_replace(&setup->options,
                      xformat("%s%s--retries %ld", before, *before ? " " : "", setup->retries));
}

void repeat_omit(struct job_setup *setup, const char *option, bool is_given)
{
    add_flag(&setup->omitted, option, is_given);
}

static void list_missing(const struct job_description *description, bool is_sent,
                         struct strings *missing)
{
    if (text_starts(description->options, "-e ") || text_has(description->options, " -e "))
        strings_add(missing, "the values for -e, which come from your environment");
    strings_extend(missing, &description->omitted);
    if (!description->options || description->batch)
        strings_add(missing, description->options ? "the rest of the line's request"
                                                  : "the job's other options");
    if (is_sent)
        strings_add(missing, "the folder here from which it was sent");
}

char *repeat_command(const struct listed_job *job, struct strings *missing)
{
    const struct job_description *description = &job->description;
    if (!description->command || !description->directory)
        return NULL;
    bool is_sent = text_starts(description->directory, "~/" STORE_FOLDER "/");
    struct strings words = {0};
    add_flag(&words, "--detach", job->pending || text_has(job->log, JOB_LOGS "/"));
    if (description->name)
        strings_add_each(&words, "--name", description->name, NULL);
    if (job->scheduled && description->host)
        strings_adopt(&words, xformat("--slurm=%s", description->host));
    if (!is_sent)
        strings_add_each(&words, "--chdir", description->directory, NULL);
    if ((description->batch || !description->options) && description->indices.count > 1)
        add_figure(&words, "-n", (long)description->indices.count, "");
    struct buffer text = {0};
    buffer_format(&text, "gpufind run%s", hint_options(HINT_HOSTS));
    for (size_t i = 0; i < words.count; i++) {
        buffer_add(&text, " ");
        buffer_add_quoted(&text, words.items[i]);
    }
    if (*text_or(description->options, ""))
        buffer_format(&text, " %s", description->options);
    buffer_add(&text, description->batch ? " -- \"$SHELL\" -c " : " -- ");
    (description->batch ? buffer_add_quoted : buffer_add)(&text, description->command);
    list_missing(description, is_sent, missing);
    strings_free(&words);
    return buffer_detach(&text);
}
