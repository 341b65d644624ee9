#include "gpufind/config/project.h"

#include <string.h>
#include <strings.h>

#include "gpufind/base/encoding.h"
#include "gpufind/base/regex.h"
#include "gpufind/base/strings.h"
#include "gpufind/base/text.h"
#include "gpufind/base/units.h"
#include "gpufind/config/parse.h"

enum { FORMAT_VERSION = 1, MAX_ENTRIES = 1000 };

#define BLANKS " \t"

const struct project_key project_keys[] = {
    {.name = "gpus", .is_request = true},
    {.name = "memory", .is_request = true},
    {.name = "vram", .is_request = true},
    {.name = "model", .is_request = true},
    {.name = "nodes", .is_request = true},
    {.name = "vendor", .is_request = true},
    {.name = "cpus", .is_request = true},
    {.name = "ram", .is_request = true},
    {.name = "cuda", .is_request = true},
    {.name = "share", .is_request = true},
    {.name = "strict", .is_request = true},
    {.name = "mig", .is_request = true},
    {.name = "needs", .value = PROJECT_EACH_LINE, .may_be_list = true, .is_request = true},
    {.name = "disk", .value = PROJECT_EACH_LINE, .may_be_list = true, .is_request = true},
    {.name = "hosts", .value = PROJECT_EACH_LINE, .may_be_list = true},
    {.name = "group", .value = PROJECT_EACH_LINE, .may_be_list = true},
    {.name = "time"},
    {.name = "sync"},
    {.name = "link", .value = PROJECT_LIST, .may_be_list = true},
    {.name = "chdir"},
    {.name = "setup", .value = PROJECT_EACH_LINE, .is_shell_text = true, .needs_trust = true},
    {.name = "export", .value = PROJECT_VARIABLES, .needs_trust = true},
    {.name = "on-end", .is_shell_text = true, .needs_trust = true},
    {.name = "notify", .is_shell_text = true, .needs_trust = true},
    {.name = "device-ids"},
    {.name = "port", .value = PROJECT_WORDS},
    {.name = "slurm-option", .value = PROJECT_EACH_LINE, .needs_trust = true},
    {0},
};

struct parser {
    struct project *project;
    int line;
    bool is_newer; /* than FORMAT_VERSION */
};

const struct project_key *project_find_key(const char *name, struct error *error)
{
    char *plain = text_lower(xstrdup(name + strspn(name, "-")));
    for (char *at = plain; (at = strchr(at, '_'));)
        *at = '-';
    struct suggestion suggestion = {.word = plain};
    const struct project_key *found = NULL;
    for (const struct project_key *key = project_keys; key->name; key++) {
        if (error)
            text_suggest(&suggestion, key->name);
        found = text_equal(plain, key->name) ? key : found;
    }
    free(plain);
    if (found || !error)
        return found;
    if (suggestion.best)
        error_set(error, "unknown key '%.80s'; did you mean '%s'?", name, suggestion.best);
    else
        error_set(error, "unknown key '%.80s'; man gpufind.conf lists the keys", name);
    return NULL;
}

/* Trims the odd spaces of pasted text too, but leaves those within the text as they are. */
static char *trim(char *text)
{
    char *plain = config_blank_odd_spaces(xstrdup(text));
    const char *trimmed = text_trim(plain);
    text += trimmed - plain;
    text[strlen(trimmed)] = '\0';
    free(plain);
    return text;
}

/* If the whole text is in quotes, apart from any comment, returns what is between them. */
static char *unquote(char *text)
{
    char *close = *text == '"' || *text == '\'' ? strchr(text + 1, *text) : NULL;
    const char *rest = close ? close + 1 + strspn(close + 1, BLANKS) : NULL;
    if (!rest || (*rest && *rest != '#'))
        return NULL;
    *close = '\0';
    return text + 1;
}

/* A value may hold '#' or ';', so a comment needs a blank first. */
static char *cut_comment(char *text)
{
    for (char *at = text; *(at += strcspn(at, "#;")); at++) {
        if (at > text && strchr(BLANKS, at[-1])) {
            *at = '\0';
            break;
        }
    }
    return trim(text);
}

static char *plain_value(char *text)
{
    char *quoted = unquote(text);
    return quoted ? quoted : cut_comment(text);
}

static char *folder_from_file(const char *path, const char *folder)
{
    const char *slash = strrchr(path, '/');
    if (!slash || strchr("/~", folder[0]))
        return xstrdup(folder);
    if (text_equal(folder, ".") && slash > path)
        return xstrndup(path, (size_t)(slash - path));
    return xformat("%.*s/%s", (int)(slash - path), path, folder);
}

/* A model pasted from a web page may have a no-break space, which no GPU's name has. */
static char *with_plain_spaces(const char *value)
{
    char *plain = config_blank_odd_spaces(xstrdup(value));
    char *out = plain;
    for (size_t i = 0; value[i]; i++)
        if (i == 0 || plain[i] == value[i] || out[-1] != ' ')
            *out++ = plain[i];
    *out = '\0';
    return plain;
}

static char *value_to_keep(const struct project *project, const struct project_key *key,
                           const char *value)
{
    bool is_disk = text_equal(key->name, "disk");
    if (text_equal(key->name, "chdir") || text_equal(key->name, "needs") ||
        (is_disk && strchr(value, '=') && *value != '='))
        return folder_from_file(project->path, value);
    return key->is_request || key->may_be_list ? with_plain_spaces(value) : xstrdup(value);
}

static bool add(struct parser *parser, const struct project_key *key, const char *value,
                struct error *error)
{
    struct project *project = parser->project;
    if (project->count >= MAX_ENTRIES)
        return error_set(error, "there are over %d settings; is it the right file?", MAX_ENTRIES);
    char *kept = value_to_keep(project, key, value);
    for (size_t i = 0; key->value == PROJECT_ONE && i < project->count; i++) {
        const struct project_entry *earlier = &project->entries[i];
        if (earlier->key != key)
            continue;
        bool agrees = text_equal(earlier->value, kept);
        free(kept);
        return agrees ||
               error_set(error, "line %d sets %s too; keep one of them", earlier->line, key->name);
    }
    *APPEND(project->entries, project->count) = (struct project_entry){key, kept, parser->line};
    return true;
}

static bool add_words(struct parser *parser, const struct project_key *key, char *text,
                      struct error *error)
{
    struct strings words = {0};
    strings_split(&words, config_blank_odd_spaces(text), "," BLANKS);
    bool valid = true;
    for (size_t i = 0; valid && i < words.count; i++)
        valid = add(parser, key, plain_value(words.items[i]), error);
    strings_free(&words);
    return valid;
}

static bool add_list(struct parser *parser, const struct project_key *key, char *text,
                     struct error *error)
{
    struct strings items = {0};
    strings_split(&items, text, ",");
    bool valid = true;
    for (size_t i = 0; valid && i < items.count; i++) {
        const char *item = plain_value(trim(items.items[i]));
        valid = !*item || add(parser, key, item, error);
    }
    strings_free(&items);
    return valid;
}

/* No message repeats a variable's value, which may be a secret. */
static bool add_variables(struct parser *parser, const struct project_key *key, char *text,
                          struct error *error)
{
    static struct pattern further_variable = {.source = "[ \\t][A-Za-z_]\\w*="};
    char *whole = unquote(text);
    text = whole ? whole : text;
    char *equals = text + strcspn(text, "=," BLANKS);
    if (*equals != '=') {
        text = whole ? whole : cut_comment(text);
        return strchr(text, '=') ? error_set(error, "give NAME=VALUE a line of its own, with no "
                                                    "blanks around its '='")
                                 : add_words(parser, key, text, error);
    }
    char *value = whole ? equals + 1 : unquote(equals + 1);
    if (!value) {
        cut_comment(text);
        value = equals + 1;
        if (pattern_match(&further_variable, value, NULL))
            return error_set(error, "this may be one variable or several; give each a line of its "
                                    "own, or put the value in quotes");
    }
    memmove(equals + 1, value, strlen(value) + 1);
    return add(parser, key, text, error);
}

static bool read_version(struct parser *parser, const char *value, struct error *error)
{
    long version = 0;
    if (!units_parse_count(value, 1, UNITS_MAX, &version, error))
        return error_prefix(error, "version");
    parser->is_newer = version > FORMAT_VERSION;
    return !parser->is_newer ||
           error_set(error, "this gpufind reads version %d of the file; upgrade gpufind",
                     FORMAT_VERSION);
}

static bool read_value(struct parser *parser, const struct project_key *key, char *text,
                       struct error *error)
{
    if (*text && *text != '#' && key->value == PROJECT_VARIABLES)
        return add_variables(parser, key, text, error);
    static struct pattern semicolon = {.source = "^(?:(?![ \\t]#).)*;"};
    char *value = unquote(text);
    bool is_list = !value && key->value == PROJECT_LIST;
    if (!value && key->may_be_list && *text != '#' && pattern_match(&semicolon, text, NULL))
        return error_set(error,
                         "';' may separate values or begin a comment; give each value a %s "
                         "line of its own, and begin a comment with '#'",
                         key->name);
    if (!value)
        value = key->is_shell_text ? text : cut_comment(text);
    if (!*value || *text == '#')
        return error_set(error, "%s is empty; give it a value, or remove the line", key->name);
    if (is_list)
        return add_list(parser, key, value, error);
    return key->value == PROJECT_WORDS ? add_words(parser, key, value, error)
                                       : add(parser, key, value, error);
}

static bool read_line(struct parser *parser, char *line, struct error *error)
{
    if (!*line || *line == '#' || *line == ';')
        return true;
    if (*line == '[')
        return error_set(error, "this file has no sections; remove the line");
    char *plain = config_blank_odd_spaces(xstrdup(line));
    size_t length = strcspn(plain, "=:" BLANKS);
    size_t equals = length + strspn(plain + length, BLANKS);
    free(plain);
    bool has_equals = line[equals] == '=';
    line[length] = '\0';
    bool is_version = strcasecmp(line, "version") == 0;
    const struct project_key *key = is_version ? NULL : project_find_key(line, error);
    if (!key && !is_version)
        return false;
    if (!has_equals)
        return error_set(error, "a setting needs '=' after its key; write %s = VALUE", line);
    char *value = trim(line + equals + 1);
    return key ? read_value(parser, key, value, error)
               : read_version(parser, plain_value(value), error);
}

/* As text_next_line, trimmed, with the further lines of shell text that ends in a backslash. */
static char *next_line(char **rest, int *count)
{
    static struct pattern shell_text = {.source = "(?i)^-*(?:setup|on[-_]end)\\b"};
    char *line = text_next_line(rest);
    if (!line)
        return NULL;
    line = trim(line);
    bool may_continue = pattern_match(&shell_text, line, NULL);
    char *end = line + strlen(line);
    for (char *more;
         (*count)++, may_continue && end[-1] == '\\' && (more = text_next_line(rest));) {
        more = trim(more);
        end[-1] = ' ';
        memmove(end, more, strlen(more) + 1);
        end += strlen(end);
    }
    return line;
}

bool project_parse(struct project *project, const char *bytes, size_t length, struct error *error)
{
    char *text = encoding_to_text(bytes, length, error);
    if (!text)
        return error_prefix(error, "%s", project->path);
    project->digest = text_digest(text);
    struct parser parser = {.project = project, .line = 1};
    bool valid = true;
    int lines_read = 0;
    char *rest = text;
    /* A newer version explains any other mistake, so the whole file is read. */
    for (char *line; !parser.is_newer && (line = next_line(&rest, &lines_read));) {
        struct error mistake;
        if (!read_line(&parser, line, &mistake) && (valid || parser.is_newer)) {
            *error = mistake;
            valid = error_prefix(error, "%s:%d", project->path, parser.line);
        }
        parser.line = lines_read + 1;
    }
    free(text);
    return valid;
}

void project_free(struct project *project)
{
    for (size_t i = 0; i < project->count; i++)
        free(project->entries[i].value);
    free(project->entries);
    free(project->path);
    *project = (struct project){0};
}
