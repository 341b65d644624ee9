/*
 * The command's name may come after its options. So the line is first split, by the options of all
 * commands, and only then are the values stored in the struct of the command that was named.
 */
#include "gpufind/cli/arguments.h"

#include <getopt.h>
#include <string.h>

#include "gpufind/base/buffer.h"
#include "gpufind/base/text.h"
#include "gpufind/cli/commands.h"

enum { OPERAND = 1, FIRST_LONG_ONLY = 256 };

struct parser {
    int count;
    char **words;
    struct option_list known;
    struct given_options *given;
    struct arguments *arguments;
    struct error *error;
    bool failed;
};

static void fail(struct parser *parser, const struct error *error)
{
    if (!parser->failed)
        *parser->error = *error;
    parser->failed = true;
}

static int code_of(const struct option_list *known, size_t position)
{
    return known->specs[position]->letter ? known->specs[position]->letter
                                          : FIRST_LONG_ONLY + (int)position;
}

static const struct option_spec *spec_of(const struct option_list *known, int code)
{
    for (size_t i = 0; i < known->count; i++)
        if (code_of(known, i) == code)
            return known->specs[i];
    return NULL;
}

/* A flag that a project's file can turn on also takes =yes or =no. */
static int argument_rule(const struct option_spec *spec)
{
    if (spec->value)
        return spec->bare ? optional_argument : required_argument;
    return project_find_key(spec->name, NULL) ? optional_argument : no_argument;
}

static struct option *build_tables(const struct option_list *known, struct buffer *letters)
{
    struct option *names = xcalloc(known->count + 1, sizeof *names);
    buffer_add(letters, "-:"); /* operands in their order, and no messages from getopt */
    for (size_t i = 0; i < known->count; i++) {
        const struct option_spec *spec = known->specs[i];
        names[i] = (struct option){spec->name, argument_rule(spec), NULL, code_of(known, i)};
        if (spec->letter)
            buffer_format(letters, "%c%s", spec->letter, spec->value ? ":" : "");
    }
    return names;
}

static bool refuse_unknown(const struct option_list *known, const char *word, struct error *error)
{
    const struct option_spec *spec = spec_of(known, optopt);
    if (spec)
        return error_set(error, "--%s takes no value", spec->name);
    if (optopt)
        return error_set(error, "unknown option -%c; see gpufind --help", optopt);
    char *name = xstrndup(word + 2, strcspn(word + 2, "="));
    struct suggestion suggestion = {.word = name};
    for (size_t i = 0; i < known->count; i++)
        text_suggest(&suggestion, known->specs[i]->name);
    for (size_t i = 0; !suggestion.best && i < known->count; i++)
        if (text_starts(known->specs[i]->name, name))
            suggestion.best = known->specs[i]->name;
    if (suggestion.best)
        error_set(error, "unknown option --%s; did you mean --%s?", name, suggestion.best);
    else
        error_set(error, "unknown option --%s; see gpufind --help", name);
    free(name);
    return false;
}

/*
 * Every user can read a process's command line, and each background process inherits it. So
 * variables' values and shell text are overwritten there. Returns the value to use.
 */
static const char *hide_from_ps(struct arguments *arguments, const struct option_spec *spec,
                                char *value)
{
    const struct project_key *key = project_find_key(spec->name, NULL);
    if (!value || !key || !key->needs_trust)
        return value;
    strings_add(&arguments->secrets, value);
    char *secret = key->is_shell_text ? value : value + strcspn(value, "=");
    secret += *secret == '=';
    memset(secret, '*', strlen(secret));
    return arguments->secrets.items[arguments->secrets.count - 1];
}

static bool read_option(struct parser *parser, int code, struct error *error)
{
    const struct option_spec *spec = spec_of(&parser->known, code == ':' ? optopt : code);
    if (!spec)
        return refuse_unknown(&parser->known, parser->words[optind - 1], error);
    if (code == ':')
        return error_set(error, "--%s needs a value: --%s %s", spec->name, spec->name, spec->value);
    if (optarg && !*optarg)
        return error_set(error, "--%s is empty; give it a %s", spec->name,
                         text_or(spec->value, "yes or a no"));
    const char *next = optind < parser->count ? parser->words[optind] : "";
    if (spec->kind == OPTION_TIME && !optarg && units_parse_time(next, &(double){0}, error))
        return error_set(error, "a time follows --%s after '='; write --%s=%s", spec->name,
                         spec->name, next);
    *APPEND(parser->given->items, parser->given->count) =
        (struct given_option){spec, hide_from_ps(parser->arguments, spec, optarg)};
    return true;
}

static void read_operand(struct arguments *arguments, const char *word)
{
    if (!arguments->command && arguments->operands.words.count == 0 && commands_find(word))
        arguments->command = commands_find(word);
    else
        strings_add(&arguments->operands.words, word);
}

static void split_words(struct parser *parser)
{
    struct buffer letters = {0};
    struct option *names = build_tables(&parser->known, &letters);
    optind = 0;
    for (int code;
         (code = getopt_long(parser->count, parser->words, letters.data, names, NULL)) != -1;) {
        struct error error;
        if (code == OPERAND)
            read_operand(parser->arguments, optarg);
        else if (!read_option(parser, code, &error))
            fail(parser, &error);
    }
    buffer_clear(&letters);
    free(names);

    const struct command *command = parser->arguments->command;
    struct operands *operands = &parser->arguments->operands;
    bool takes_job = command && command->operands == OPERANDS_JOB;
    for (int i = optind; i < parser->count; i++)
        strings_add(takes_job ? &operands->job : &operands->words, parser->words[i]);
    if (takes_job && operands->job.count == 0 && operands->words.count > 0) {
        parser->failed = true;
        char *job = strings_join_quoted(&(struct strings){operands->words.items, 1});
        error_set(parser->error, "the command goes after '--': gpufind run -- %.400s ...", job);
        free(job);
    }
}

/* --watch turns the default command into the watch command. */
static void choose_command(const struct parser *parser)
{
    struct arguments *arguments = parser->arguments;
    arguments->operands.command_was_named = arguments->command != NULL;
    if (!arguments->command)
        arguments->command = commands[0];
    if (arguments->command == commands[0] && given_find(parser->given, "watch"))
        arguments->command = commands_find("watch");
    const struct command *variant =
        arguments->command->choose
            ? arguments->command->choose(parser->given, &arguments->operands.words)
            : NULL;
    if (variant)
        arguments->command = variant;
}

static void *values_of(const struct arguments *arguments, const struct command_options *entry)
{
    return (char *)arguments->options + entry->offset;
}

/* Returns false, and stores nothing, if the command does not take the option. */
static bool store(struct parser *parser, const char *name, const char *value)
{
    struct arguments *arguments = parser->arguments;
    const struct command_options *entry = command_options_with(arguments->command, name);
    const struct option_group *group = entry ? entry->group : &general_group;
    const struct option_spec *spec = option_find(group, name);
    struct error error;
    if (spec && !option_apply(group, spec, value,
                              entry ? values_of(arguments, entry) : &arguments->general, &error)) {
        error_prefix(&error, "--%s", name);
        fail(parser, &error);
    }
    return spec != NULL;
}

/* A command that reads no hosts ignores these, so that an alias for gpufind may have them. */
static bool suits_any_command(const char *name)
{
    return text_equal(name, "config") || text_equal(name, "ssh-config");
}

static void refuse_misplaced(struct parser *parser, const char *name)
{
    struct buffer takers = {0};
    for (size_t i = 0; commands[i]; i++)
        if (command_options_with(commands[i], name))
            buffer_item(&takers, ", ", "%s", commands[i]->name);
    struct error error;
    error_set(&error, "--%s does not apply to %s; it is for %s", name,
              parser->arguments->command->name, buffer_text(&takers));
    fail(parser, &error);
    buffer_clear(&takers);
}

static void fill_defaults(struct parser *parser)
{
    struct arguments *arguments = parser->arguments;
    const struct command *command = arguments->command;
    if (!command->reads_project || parser->failed || given_find(parser->given, "help") ||
        given_find(parser->given, "version"))
        return;
    struct error error;
    arguments->has_defaults =
        defaults_load(&arguments->defaults, command, parser->given, &error) &&
        defaults_apply(&arguments->defaults, command, arguments->options, &error);
    if (!arguments->has_defaults) {
        error_classify(&error, ERROR_CONFIG);
        fail(parser, &error);
    }
}

static void fill_options(struct parser *parser)
{
    struct arguments *arguments = parser->arguments;
    const struct command *command = arguments->command;
    arguments->options = xcalloc(1, MAX(command->options_size, 1));
    for (const struct command_options *entry = command->options; entry && entry->group; entry++)
        if (entry->group->init)
            entry->group->init(values_of(arguments, entry));
    const struct command_options *hosts = command_options_with(command, "hosts");
    const struct strings *words = &arguments->operands.words;
    for (size_t i = 0; hosts && command->operands != OPERANDS_OWN && i < words->count; i++)
        *APPEND(parser->given->items, parser->given->count) =
            (struct given_option){option_find(hosts->group, "hosts"), words->items[i]};
    fill_defaults(parser);

    const char *misplaced = NULL;
    for (size_t i = 0; i < parser->given->count; i++) {
        const char *name = parser->given->items[i].spec->name;
        if (!store(parser, name, parser->given->items[i].value) && !misplaced &&
            !suits_any_command(name))
            misplaced = name;
    }
    if (misplaced && !arguments->general.help)
        refuse_misplaced(parser, misplaced);

    struct error error;
    for (const struct command_options *entry = command->options; entry && entry->group; entry++)
        if (entry->group->check && !entry->group->check(values_of(arguments, entry), &error))
            fail(parser, &error);
}

bool arguments_parse(int count, char **words, struct arguments *arguments, struct error *error)
{
    *arguments = (struct arguments){.operands = {.argv = words}};
    struct parser parser = {.count = count,
                            .words = words,
                            .known = commands_options(NULL),
                            .given = &arguments->given,
                            .arguments = arguments,
                            .error = error};
    split_words(&parser);
    arguments->general.json = given_find(parser.given, "json") != NULL;
    choose_command(&parser);
    fill_options(&parser);
    free(parser.known.specs);
    return !parser.failed;
}

void arguments_free(struct arguments *arguments)
{
    const struct command_options *entry = arguments->command->options;
    for (; entry && entry->group; entry++)
        option_group_free(entry->group, values_of(arguments, entry));
    free(arguments->options);
    free(arguments->given.items);
    strings_free(&arguments->secrets);
    defaults_free(&arguments->defaults);
    strings_free(&arguments->operands.words);
    strings_free(&arguments->operands.job);
}
