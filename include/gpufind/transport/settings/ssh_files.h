/*
 * The SSH configuration files. They are parsed for three purposes only: to learn when `ssh -G` must
 * be run again, to find the hosts that would get the same answer, and to stand in for a missing
 * ssh.
 */
#ifndef GPUFIND_TRANSPORT_SETTINGS_SSH_FILES_H
#define GPUFIND_TRANSPORT_SETTINGS_SSH_FILES_H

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
    bool dynamic;             /* the settings depend on more than the files */
    bool needs_ssh;           /* only ssh can tell which lines apply to a host */
    bool sets_algorithms, sets_ciphers;
    bool sets_keychain; /* a line turns UseKeychain on */
};

/* `path` is the argument of -F, or NULL for the user's and the system's files. */
void ssh_files_read(struct ssh_files *files, const char *path);
/* Adds "keyword value" for each line that applies to `host`. Exact unless `needs_ssh` is set. */
void ssh_files_apply(const struct ssh_files *files, const char *host, struct strings *lines);
/*
 * Host lines heed case, though host names do not. Returns `host` as new text, in the case that
 * those lines use for it, unless a line asks for it as it is.
 */
char *ssh_files_spelling(const struct ssh_files *files, const char *host);
/* Adds the names on Host lines, except patterns and a line's further names for the same machine. */
void ssh_files_aliases(const struct ssh_files *files, struct strings *aliases);
void ssh_files_free(struct ssh_files *files);

#endif
