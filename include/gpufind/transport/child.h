/*
 * Child processes. Each child gets a session of its own, so it has no terminal to prompt on, and
 * can be killed together with all that it started. A cleanup process kills the remaining children
 * even when gpufind itself is killed.
 */
#ifndef GPUFIND_TRANSPORT_CHILD_H
#define GPUFIND_TRANSPORT_CHILD_H

#include <sys/types.h>

#include "gpufind/base/buffer.h"
#include "gpufind/base/strings.h"
#include "gpufind/transport/attempt.h"

struct child {
    pid_t pid;    /* 0 where no process runs */
    int fd;       /* the child's standard input and output; non-blocking */
    int error_fd; /* the child's standard error */
};

#define CHILD_NONE ((struct child){.fd = -1, .error_fd = -1})

bool child_start(struct child *child, const struct strings *command, struct attempt *attempt);
/*
 * As child_start, with `fds` as the standard streams (-1 for /dev/null). With `on_terminal` the
 * child stays in gpufind's session.
 */
bool child_start_on(struct child *child, const struct strings *command, const int fds[3],
                    bool on_terminal);
/* For a child on the terminal: it gets a hang-up if gpufind is killed. */
void child_end_with_us(const struct child *child);
bool child_is_running(const struct child *child);
/* How long the child has waited for a processor so far; 0 where the system does not say. */
double child_seconds_starved(const struct child *child);
/* Waits for the child to end by itself. Returns its status as a shell would report it. */
int child_wait(struct child *child);
/* Kills the child if it is still running. Returns its status as child_wait does. */
int child_stop(struct child *child);

/* Runs `command` with `input` until it exits. Returns its status; -1 where the attempt failed. */
int child_run(const struct strings *command, const char *input, struct buffer *output,
              struct buffer *errors, struct attempt *attempt);

/* A private folder for sockets, removed when gpufind ends; NULL if it could not be made. */
const char *child_folder(void);
/* Ends every child that is left. */
void child_stop_all(void);

#endif
