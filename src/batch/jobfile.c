#include "gpufind/batch/jobfile.h"

#include <string.h>

#include "gpufind/base/buffer.h"
#include "gpufind/base/encoding.h"
#include "gpufind/base/lookup.h"

#define BLANKS " \t"

enum line_option { GPUS, MEMORY, MODEL, UTILIZATION, NODES, SHARE, STRICT, MIG, LINE_OPTION_COUNT };

static const char *const long_names[] = {"--gpus",  "--memory", "--model",  "--util",
                                         "--nodes", "--share",  "--strict", "--mig"};
static const char *const short_names[] = {"-n", "-m"};

/* Takes the next word off `*rest`, without its quotes. */
static char *take_word(const char **rest)
{
    struct buffer word = {0};
    const char *at = *rest + strspn(*rest, BLANKS);
    for (char quote = 0; *at && (quote || !strchr(BLANKS, *at)); at++) {
        if (*at == quote)
            quote = 0;
        else if (!quote && strchr("\"'", *at))
            quote = *at;
        else
            buffer_add_bytes(&word, at, 1);
    }
    *rest = at + strspn(at, BLANKS);
    return buffer_detach(&word);
}

static bool set_model(struct job_line *line, const char *value, struct error *error)
{
    struct regex *model = regex_compile(value, error);
    if (!model)
        return false;
    if (line->own_model)
        regex_free((struct regex *)line->request.model);
    alloc_replace(&line->own_model, xstrdup(value));
    line->request.model = model;
    line->request.model_text = line->own_model;
    return true;
}

static bool apply(struct job_line *line, enum line_option option, const char *value,
                  struct error *error)
{
    struct request *request = &line->request;
    switch (option) {
    case GPUS:
    case NODES:
        return units_parse_count(value, 1, 10000, option == GPUS ? &request->gpus : &request->nodes,
                                 error);
    case MEMORY:
        return units_parse_size(value, &request->memory_mib, error);
    case MODEL:
        return set_model(line, value, error);
    case UTILIZATION:
        return units_parse_percent(value, 1, &request->utilization_percent, error);
    case MIG:
        request->mig = true;
        return true;
    default:
        request->share = option == SHARE;
        return true;
    }
}

/* Reads one option, whose value may be joined to it or be the next word. */
static bool read_option(struct job_line *line, char *word, const char **rest, struct error *error)
{
    bool is_long = text_starts(word, "--");
    size_t name_length = is_long ? strcspn(word, "=") : MIN(strlen(word), 2);
    char *name = xstrndup(word, name_length);
    int option = is_long ? text_position(name, long_names, LINE_OPTION_COUNT)
                         : text_position(name, short_names, COUNT_OF(short_names));
    bool valid = false;
    if (option < 0) {
        error_set(
            error,
            "'%.60s' is no part of a request; write one as in: -n 2 -m 20G --util 50 -- COMMAND",
            word);
    } else {
        char *value = word[name_length] || option >= SHARE
                          ? xstrdup(word + name_length + (word[name_length] == '='))
                          : take_word(rest);
        valid =
            apply(line, (enum line_option)option, value, error) || error_prefix(error, "%s", name);
        free(value);
    }
    free(name);
    return valid;
}

static bool read_request(struct job_line *line, const char **rest, struct error *error)
{
    bool valid = true;
    for (bool ended = **rest != '-'; valid && !ended;) {
        char *word = take_word(rest);
        ended = text_equal(word, "--");
        if (!ended)
            valid = word[0] == '-'
                        ? read_option(line, word, rest, error)
                        : error_set(error, "a request ends with '--' before the command");
        free(word);
    }
    line->request.strict = !line->request.share;
    if (valid && line->request.share && line->request.memory_mib == 0)
        return error_set(error, "--share needs to know how much memory must be free; add -m SIZE");
    return valid && (**rest || error_set(error, "there is no command after '--'"));
}

static bool add_job(struct jobfile *file, const char *text, long number,
                    const struct request *usual, struct lookup *counts, struct error *error)
{
    if (file->count >= JOBFILE_MAX_JOBS)
        return error_set(error, "that makes more than %d jobs; split the file", JOBFILE_MAX_JOBS);
    struct token digest = text_digest(text);
    size_t earlier = 0;
    lookup_find(counts, digest.text, &earlier);
    lookup_set(counts, digest.text, earlier + 1);
    struct job_line *line = APPEND(file->lines, file->count);
    *line = (struct job_line){
        .number = number, .key = xformat("%s-%zu", digest.text, earlier + 1), .request = *usual};
    bool valid = read_request(line, &text, error);
    line->command = xstrdup(text);
    return valid;
}

static bool goes_on(const char *line)
{
    size_t backslashes = 0;
    for (size_t length = strlen(line); length > 0 && line[length - 1] == '\\'; length--)
        backslashes++;
    return backslashes % 2 == 1;
}

bool jobfile_parse(struct jobfile *file, const char *path, const char *bytes, size_t length,
                   const struct request *usual, struct error *error)
{
    *file = (struct jobfile){0};
    char *text = encoding_to_text(bytes, length, error);
    if (!text)
        return error_prefix(error, "%s:1", path);
    struct lookup counts = {0};
    struct buffer whole = {0};
    bool valid = true;
    long number = 0;
    long first = 0;
    char *rest = text;
    for (char *line; valid && (line = text_next_line(&rest));) {
        number++;
        first = whole.length == 0 ? number : first;
        if (whole.length == 0 && line[strspn(line, BLANKS)] == '#')
            continue;
        buffer_add_bytes(&whole, line, strlen(line) - goes_on(line));
        if (goes_on(line) && *rest)
            continue;
        if (*text_trim(whole.data))
            valid = add_job(file, text_trim(whole.data), first, usual, &counts, error);
        buffer_clear(&whole);
    }
    buffer_clear(&whole);
    lookup_free(&counts);
    free(text);
    if (!valid)
        return error_prefix(error, "%s:%ld", path, first);
    return file->count > 0 ||
           error_set(error, "%s holds no jobs; write one shell command a line", path);
}

void jobfile_free(struct jobfile *file)
{
    for (size_t i = 0; i < file->count; i++) {
        if (file->lines[i].own_model)
            regex_free((struct regex *)file->lines[i].request.model);
        free(file->lines[i].own_model);
        free(file->lines[i].key);
        free(file->lines[i].command);
    }
    free(file->lines);
    *file = (struct jobfile){0};
}
