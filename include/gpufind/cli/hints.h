/*
 * Makes the commands that gpufind suggests work when pasted. Any module may write "see gpufind
 * doctor" or "try: ssh gpu1"; on its way out, such a hint gets the options of this call that say
 * where the hosts are, such as -c and -F.
 */
#ifndef GPUFIND_CLI_HINTS_H
#define GPUFIND_CLI_HINTS_H

#include "gpufind/base/strings.h"
#include "gpufind/poll/poller.h"

/* A zeroed struct changes no text. */
struct hints {
    /* What hints repeat. NULL or empty if not given. The strings are borrowed. */
    const char *config, *ssh_config, *transport, *from, *max_age;
    struct strings hosts;

    /* What looks like a hint in a user's or a host's text is none, and is never changed. */
    struct strings protected;
    struct poller *poller;           /* has the hosts' texts; may be NULL */
    const struct snapshot *document; /* has them under --from; may be NULL */
};

/* Adds a user's text to `protected`, if it could be taken for a hint. */
void hints_protect(struct hints *hints, const char *text);
/* Returns a copy of `text` with its hints completed, except those in quotes or protected. */
char *hints_complete(const struct hints *hints, const char *text);
/* As hints_complete for a printf format, whose arguments thus stay as they are. */
char *hints_complete_format(const struct hints *hints, const char *format)
    __attribute__((format_arg(2)));
void hints_free(struct hints *hints);

#endif
