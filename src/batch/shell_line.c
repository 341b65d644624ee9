#include "gpufind/batch/shell_line.h"

#include <string.h>

#include "gpufind/base/buffer.h"
#include "gpufind/base/regex.h"
#include "gpufind/base/text.h"

#define BLANKS " \t"
#define OPERATORS ";&|()<>"

enum { MAX_NESTING = 64 };

/* The character that ends the quotation or substitution that begins at `at`; 0 if none begins. */
static char closer_of(const char *at, char inside)
{
    if (text_starts(at, "$(") || (*at == '(' && inside == ')'))
        return ')';
    if (text_starts(at, "${"))
        return '}';
    if (*at == '"' || *at == '`' || (*at == '\'' && inside != '"'))
        return *at;
    return 0;
}

/* The end of the word at `at`; NULL if the line ends within a quotation or substitution. */
static const char *skip_word(const char *at)
{
    char closers[MAX_NESTING + 1] = {0};
    size_t depth = 0;
    bool has_escapes = false; /* in $'...' */
    for (const char *first = at; *at && (depth > 0 || !strchr(BLANKS OPERATORS, *at)); at++) {
        char inside = closers[depth];
        if (*at == '\\' && at[1] && (inside != '\'' || has_escapes)) {
            at++;
        } else if (*at == inside) {
            depth--;
        } else if (inside != '\'' && depth < MAX_NESTING && closer_of(at, inside)) {
            closers[++depth] = closer_of(at, inside);
            has_escapes = at > first && at[-1] == '$';
            at += *at == '$';
        }
    }
    return depth > 0 ? NULL : at;
}

/* The end of the operator or word at `at`, or NULL as for skip_word. */
static const char *skip_token(const char *at)
{
    static const char *const operators[] = {"<<<", "<<", "&>>", "&>", ">>", ">&", "<&",
                                            ">|",  "&&", "||",  "|&", ";;", "&|", "&!"};
    size_t digits = strspn(at, TEXT_DIGITS);
    if (at[digits] == '<' || at[digits] == '>')
        at += digits;
    if (!strchr(OPERATORS, *at))
        return skip_word(at);
    for (size_t i = 0; i < COUNT_OF(operators); i++)
        if (text_starts(at, operators[i]))
            return at + strlen(operators[i]);
    return at + 1;
}

char *shell_line_normalize(const char *line)
{
    struct buffer text = {0};
    for (const char *at = line; *at && *at != '#';) {
        if (at > line && strchr(BLANKS, at[-1]))
            buffer_add(&text, " ");
        const char *end = skip_token(at);
        size_t length = end ? (size_t)(end - at) : strlen(at);
        buffer_add_bytes(&text, at, length);
        at += length + strspn(at + length, BLANKS);
    }
    return buffer_detach(&text);
}

/* What the tokens so far have shown. */
struct reading {
    int blocks, parentheses; /* those that are open */
    bool in_command;         /* the command's name has been read */
    bool wants_target;       /* of a redirection */
    bool wants_command;      /* after "&&", "||" or "|" */
    bool in_function;
    bool is_fragment;
    bool sets_state, works, waits_for_all, kills;
    int waits;               /* for one process each */
    int backgrounds;         /* other than helpers */
    bool ends_in_background; /* no work follows the last "&" */
    const char *ampersand;   /* the last one outside any block */
};

static bool is_among(const char *word, const char *words)
{
    size_t length = strlen(word);
    for (const char *at = words; (at = strstr(at, word)); at++)
        if ((at == words || at[-1] == ' ') && (at[length] == ' ' || !at[length]))
            return true;
    return false;
}

static bool changes_shell(const char *name, const char *rest)
{
    static struct pattern activation = {.source = "^(?:activate|deactivate|load|shell)\\b"};
    return is_among(name, "cd pushd popd export unset set setenv unsetenv declare typeset local "
                          "readonly let shift shopt setopt alias trap ulimit umask source . "
                          "module ml workon deactivate wait disown") ||
           (is_among(name, "conda mamba micromamba pyenv spack") &&
            pattern_match(&activation, rest, NULL)) ||
           (text_equal(name, "eval") && text_starts(rest + (*rest == '"'), "$("));
}

static void read_command(struct reading *reading, const char *name, const char *rest)
{
    bool is_wait = text_equal(name, "wait");
    bool has_argument = *rest && !strchr(OPERATORS "#", *rest);
    reading->in_command = true;
    reading->waits += is_wait && has_argument;
    reading->waits_for_all |= is_wait && !has_argument;
    reading->kills |=
        text_equal(name, "kill") || (text_equal(name, "trap") && text_has(rest, "kill"));
    if (changes_shell(name, rest)) {
        reading->sets_state = true;
    } else if (!reading->in_function && !is_among(name, "[ [[ test exit return")) {
        reading->works = true;
        reading->ends_in_background = false;
    }
}

/* Reads a word that stands where a command may begin. */
static void read_first_word(struct reading *reading, const char *word, const char *rest)
{
    static struct pattern assignment = {.source = "^[A-Za-z_]\\w*(?:\\[[^]]*\\])?\\+?="};
    static struct pattern no_parameters = {.source = "^\\(\\s*\\)"};
    if (is_among(word, "if while until { begin for foreach select case switch")) {
        reading->blocks++;
        reading->in_command = is_among(word, "for foreach select case switch");
    } else if (is_among(word, "fi done esac } end")) {
        reading->is_fragment |= --reading->blocks < 0;
        reading->in_function &= reading->blocks > 0;
    } else if (is_among(word, "then elif else do")) {
        reading->is_fragment |= reading->blocks == 0;
    } else if (pattern_match(&assignment, word, NULL) || text_equal(word, "exec")) {
        reading->sets_state = true;
    } else if (text_equal(word, "function") || pattern_match(&no_parameters, rest, NULL)) {
        reading->in_function = reading->sets_state = true;
    } else if (!is_among(word, "time !") && !(reading->in_function && reading->blocks == 0)) {
        read_command(reading, word, rest);
    }
}

static void read_operator(struct reading *reading, const char *token, const char *at)
{
    bool is_nested = reading->blocks > 0 || reading->parentheses > 0;
    if (strpbrk(token, "<>")) {
        reading->is_fragment |= text_equal(token, "<<");
        reading->wants_target = true;
        return;
    }
    reading->wants_command = is_among(token, "&& || | |&");
    reading->in_command = reading->wants_target = false;
    if (is_among(token, "& &| &!")) {
        /* "(HELPER &)" says that the helper's result does not matter. */
        const char *next = at + strlen(token);
        reading->backgrounds += next[strspn(next, BLANKS)] != ')';
        reading->ends_in_background = true;
        reading->ampersand = is_nested ? NULL : at;
    } else if (*token == '(') {
        reading->parentheses++;
    } else if (*token == ')' && reading->parentheses > 0) {
        reading->parentheses--;
    } else if (is_among(token, ") ;;")) {
        reading->is_fragment |= reading->blocks == 0; /* they belong to a "case" */
    }
}

static struct reading read_line(const char *line)
{
    line += strspn(line, BLANKS);
    struct reading reading = {.is_fragment = *line == '|' || text_starts(line, "&&")};
    int lists = 0; /* the parentheses of NAME=(...) and ((...)) hold no commands */
    for (const char *at = line, *end; *at && *at != '#'; at = end + strspn(end, BLANKS)) {
        if (!(end = skip_token(at)))
            return (struct reading){.is_fragment = true};
        char *token = xstrndup(at, (size_t)(end - at));
        const char *bare = token + strspn(token, TEXT_DIGITS);
        if (lists > 0 || text_starts(at, "((") || (*at == '(' && at > line && at[-1] == '=')) {
            reading.sets_state = true;
            reading.wants_command = false;
            lists += (*at == '(') - (*at == ')');
        } else if (*bare && strchr(OPERATORS, *bare)) {
            read_operator(&reading, bare, at);
        } else {
            if (!reading.in_command && !reading.wants_target)
                read_first_word(&reading, token, end + strspn(end, BLANKS));
            reading.wants_target = reading.wants_command = false;
        }
        free(token);
    }
    reading.is_fragment |=
        lists > 0 || reading.blocks > 0 || reading.parentheses > 0 || reading.wants_command;
    return reading;
}

/* Whether the line is one command in the background, with nothing of weight after it. */
static bool is_one_background_command(const struct reading *reading)
{
    static struct pattern tail = {
        .source = "^&[|!]?[ \t]*(?:(?:disown|wait)(?:[ \t]+[-%$!\"\\w]+)*+[ \t;]*)?(?:#.*)?$"};
    return reading->backgrounds == 1 && reading->ampersand &&
           pattern_match(&tail, reading->ampersand, NULL);
}

static bool loses_failure(const struct reading *reading)
{
    if (reading->kills) /* the line has helpers, and ends them itself */
        return reading->waits_for_all && reading->backgrounds > 1;
    return reading->backgrounds > reading->waits ||
           (reading->ends_in_background && reading->waits == 0);
}

char *shell_line_command(const char *line, struct error *error)
{
    struct reading reading = read_line(line);
    if (reading.is_fragment)
        error_set(error,
                  "'%.60s' is part of a command that spans lines, but each line is a job of its "
                  "own. Write the command on one line, or have a loop print the lines: "
                  "for i in 1 2; do echo \"python train.py $i\"; done >jobs.txt",
                  line);
    else if (!reading.works && reading.waits_for_all)
        error_set(error, "'wait' has nothing to wait for, since each line is a job of its own. "
                         "Remove it: --max-gpus limits how many run at once, and a second batch "
                         "can follow the first");
    else if (!reading.works && reading.sets_state)
        error_set(error,
                  "'%.60s' would not reach the other lines, since each runs in a shell of its "
                  "own. Remove it, and use --chdir FOLDER, -e NAME=VALUE or --setup COMMAND; or "
                  "join it to its command with &&",
                  line);
    else if (reading.works && is_one_background_command(&reading))
        return xstrndup(line, (size_t)(reading.ampersand - line));
    else if (loses_failure(&reading))
        error_set(error, "the failure of a command before '&' would be lost. Give each command a "
                         "line of its own, or write a helper whose result does not matter as: "
                         "(HELPER &); COMMAND");
    else
        return xstrdup(line);
    return NULL;
}
