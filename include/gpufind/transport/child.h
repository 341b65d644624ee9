/*
 * Child processes. Each gets a session of its own, so it has no terminal to prompt on and dies
 * with all that it started. A janitor process ends them even when gpufind is killed.
 */
#ifndef GPUFIND_TRANSPORT_CHILD_H
#define GPUFIND_TRANSPORT_CHILD_H

#include <sys/types.h>

#include "gpufind/base/buffer.h"
#include "gpufind/base/strings.h"
#include "gpufind/transport/attempt.h"

struct child {
    pid_t pid;    /* 0 where none runs */
    int fd;       /* its standard input and output */
    int error_fd; /* its standard error */
};

#define CHILD_NONE ((struct child){.fd = -1, .error_fd = -1})

bool child_start(struct child *child, const struct strings *command, struct attempt *attempt);
/* As child_start, on the given descriptors. With `on_terminal` it stays in our session. */
bool child_start_on(struct child *child, const struct strings *command, const int fds[3],
                    bool on_terminal);
bool child_is_running(const struct child *child);
/* Waits for it to end by itself. Returns its status as a shell would report it. */
int child_wait(struct child *child);
/* Kills it where it still runs, and returns as child_wait does. */
int child_stop(struct child *child);

/* Runs `command` on `input` to its end, and returns its status; -1 where the attempt failed. */
int child_run(const struct strings *command, const char *input, struct buffer *output,
              struct buffer *errors, struct attempt *attempt);

/* A private folder for sockets, removed when gpufind ends; NULL where none could be made. */
const char *child_folder(void);
/* Ends every child that is left. */
void child_stop_all(void);

#endif
