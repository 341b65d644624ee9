/* .gpufind.conf, which holds a project's defaults. Each key has the name of an option. */
#ifndef GPUFIND_CONFIG_PROJECT_H
#define GPUFIND_CONFIG_PROJECT_H

#include "gpufind/base/error.h"
#include "gpufind/base/text.h"

#define PROJECT_FILE ".gpufind.conf"

enum project_value {
    PROJECT_ONE,       /* one value, on one line of the file */
    PROJECT_WORDS,     /* any number of words, on any number of lines */
    PROJECT_LIST,      /* as PROJECT_WORDS, but only commas separate, and not within quotes */
    PROJECT_VARIABLES, /* as PROJECT_WORDS, but the VALUE of NAME=VALUE may have blanks */
    PROJECT_EACH_LINE, /* one value on each of any number of lines */
};

struct project_key {
    const char *name;
    enum project_value value;
    bool is_shell_text; /* so # and ; are left for the shell to read */
    bool may_be_list;   /* so a ';' could be meant to separate values, and is refused */
    bool is_request;
    bool needs_trust; /* it can run a command, or hand over a variable */
};

/* Ends with a NULL name. */
extern const struct project_key project_keys[];

struct project_entry {
    const struct project_key *key;
    char *value;
    int line;
};

struct project {
    char *path; /* NULL where there is no file */
    struct project_entry *entries;
    size_t count;
    struct token digest; /* of the text that the entries came from */
    bool is_foreign;     /* another user owns the file */
};

/* Ignores case and reads '_' as '-'. Returns NULL for an unknown key, with a suggestion in `error`
 * unless that is NULL. */
const struct project_key *project_find_key(const char *name, struct error *error);
/*
 * Adds the entries of the file at `project->path`, with each relative path made to start from the
 * file's folder. Values are for the options to check. An error begins with "path:line:".
 */
bool project_parse(struct project *project, const char *bytes, size_t length, struct error *error);
void project_free(struct project *project);

#endif
