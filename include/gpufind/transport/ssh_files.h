/*
 * The SSH configuration files, read only to learn when `ssh -G` must be asked again, which hosts
 * it would answer alike, and what to do where there is no ssh to ask.
 */
#ifndef GPUFIND_TRANSPORT_SSH_FILES_H
#define GPUFIND_TRANSPORT_SSH_FILES_H

#include "gpufind/base/strings.h"
#include "gpufind/base/text.h"

struct directive {
    char *keyword; /* lower case. An included file lies between "include" and "end-include" */
    struct strings arguments;
};

struct ssh_files {
    struct directive *directives;
    size_t count;
    struct strings paths;
    struct token fingerprint; /* changes with any of the files */
    bool dynamic;             /* an answer depends on more than the files */
    bool intricate;           /* only ssh can tell which lines apply to a host */
    bool sets_algorithms;
};

/* `path` is the argument of -F, or NULL for the user's and the system's files. */
void ssh_files_read(struct ssh_files *files, const char *path);
/* Adds "keyword value" for each line that applies to `host`. Exact unless `intricate`. */
void ssh_files_apply(const struct ssh_files *files, const char *host, struct strings *lines);
/* Adds each name on a Host line that is no pattern, once for each machine. */
void ssh_files_aliases(const struct ssh_files *files, struct strings *aliases);
void ssh_files_free(struct ssh_files *files);

/* Whether a list of patterns, with * and ? and ! for exceptions, covers `name`. */
bool ssh_patterns_match(const struct strings *patterns, const char *name);
/* `path` with a leading ~/ replaced. */
char *ssh_expand_home(const char *path);

#endif
