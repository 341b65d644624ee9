#include "gpufind/cli/arguments.h"

#include <getopt.h>
#include <string.h>

#include "gpufind/base/buffer.h"
#include "gpufind/base/text.h"
#include "gpufind/cli/command.h"

enum { OPERAND = 1, FIRST_LONG_ONLY = 256 };

struct parser {
    int count;
    char **words;
    struct options *options;
    bool *given;
    struct error *error;
    bool failed;
};

static int code_of(size_t position)
{
    return option_specs[position].letter ? option_specs[position].letter
                                         : FIRST_LONG_ONLY + (int)position;
}

static const struct option_spec *spec_of(int code)
{
    for (size_t i = 0; i < option_spec_count; i++)
        if (code_of(i) == code)
            return &option_specs[i];
    return NULL;
}

static struct option *build_tables(struct buffer *letters)
{
    struct option *names = xcalloc(option_spec_count + 1, sizeof *names);
    buffer_add(letters, "-:"); /* operands in their order, and no messages from getopt */
    for (size_t i = 0; i < option_spec_count; i++) {
        const struct option_spec *spec = &option_specs[i];
        int with_value = spec->bare ? optional_argument : required_argument;
        names[i] =
            (struct option){spec->name, spec->value ? with_value : no_argument, NULL, code_of(i)};
        if (spec->letter)
            buffer_format(letters, "%c%s", spec->letter, spec->value ? ":" : "");
    }
    return names;
}

static bool refuse_unknown(const char *word, struct error *error)
{
    const struct option_spec *known = spec_of(optopt);
    if (known)
        return error_set(error, "--%s takes no value", known->name);
    if (optopt)
        return error_set(error, "unknown option -%c; see gpufind --help", optopt);
    char *name = xstrndup(word + 2, strcspn(word + 2, "="));
    struct suggestion suggestion = {.word = name};
    for (size_t i = 0; i < option_spec_count; i++)
        text_suggest(&suggestion, option_specs[i].name);
    for (size_t i = 0; !suggestion.best && i < option_spec_count; i++)
        if (text_starts(option_specs[i].name, name))
            suggestion.best = option_specs[i].name;
    if (suggestion.best)
        error_set(error, "unknown option --%s; did you mean --%s?", name, suggestion.best);
    else
        error_set(error, "unknown option --%s; see gpufind --help", name);
    free(name);
    return false;
}

static bool read_option(struct parser *parser, int code, struct error *error)
{
    const struct option_spec *spec = spec_of(code == ':' ? optopt : code);
    if (!spec)
        return refuse_unknown(parser->words[optind - 1], error);
    if (code == ':')
        return error_set(error, "--%s needs a value: --%s %s", spec->name, spec->name, spec->value);
    const char *next = optind < parser->count ? parser->words[optind] : "";
    if (spec->kind == OPTION_TIME && !optarg && units_parse_time(next, &(double){0}, error))
        return error_set(error, "a time follows --%s after '='; write --%s=%s", spec->name,
                         spec->name, next);
    parser->given[spec - option_specs] = true;
    return option_apply(spec, optarg, parser->options, error);
}

static void read_operand(struct options *options, const char *word)
{
    if (!options->command && options->arguments.count == 0 && command_find(word))
        options->command = command_find(word);
    else
        strings_add(&options->arguments, word);
}

static void read_words(struct parser *parser)
{
    struct buffer letters = {0};
    struct option *names = build_tables(&letters);
    optind = 0;
    for (int code;
         (code = getopt_long(parser->count, parser->words, letters.data, names, NULL)) != -1;) {
        struct error error;
        if (code == OPERAND) {
            read_operand(parser->options, optarg);
        } else if (!read_option(parser, code, &error) && !parser->failed) {
            *parser->error = error;
            parser->failed = true;
        }
    }
    struct options *options = parser->options;
    bool takes_job = options->command && options->command->operands == OPERANDS_JOB;
    for (int i = optind; i < parser->count; i++)
        strings_add(takes_job ? &options->job : &options->arguments, parser->words[i]);
    if (takes_job && options->job.count == 0 && options->arguments.count > 0) {
        parser->failed = true;
        error_set(parser->error, "the command goes after '--': gpufind run -- %s ...",
                  options->arguments.items[0]);
    }
    buffer_clear(&letters);
    free(names);
}

static bool refuse_misplaced(const struct command *command, const struct option_spec *spec,
                             struct error *error)
{
    struct buffer takers = {0};
    for (size_t i = 0; commands[i]; i++)
        if (command_takes(commands[i], spec))
            buffer_item(&takers, ", ", "%s", commands[i]->name);
    error_set(error, "--%s does not apply to %s; it is for %s", spec->name, command->name,
              buffer_text(&takers));
    buffer_clear(&takers);
    return false;
}

static bool check(const struct parser *parser)
{
    struct options *options = parser->options;
    for (size_t i = 0; !options->help && i < option_spec_count; i++)
        if (parser->given[i] && !command_takes(options->command, &option_specs[i]))
            return refuse_misplaced(options->command, &option_specs[i], parser->error);
    if (options->command->operands != OPERANDS_OWN)
        strings_extend(&options->selection.hosts, &options->arguments);
    return options_finish_request(options, parser->error);
}

bool arguments_parse(int count, char **words, struct options *options, struct error *error)
{
    struct parser parser = {.count = count,
                            .words = words,
                            .options = options,
                            .given = xcalloc(option_spec_count, sizeof(bool)),
                            .error = error};
    read_words(&parser);
    options->command_was_named = options->command != NULL;
    if (!options->command || options->command == &command_list)
        options->command = options->watch ? &command_watch : &command_list;
    bool valid = !parser.failed && check(&parser);
    free(parser.given);
    return valid;
}
