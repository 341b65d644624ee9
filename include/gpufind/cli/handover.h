/*
 * For a command that goes on in the background: a copy of the process takes over, and has the
 * user's stdout and stderr until it has set up. Only then does the original exit, with the copy's
 * status.
 */
#ifndef GPUFIND_CLI_HANDOVER_H
#define GPUFIND_CLI_HANDOVER_H

#include <stdbool.h>

struct handover {
    int status_fd; /* -1 once the original has been let go */
};

/*
 * Forks, so no thread may have been started. Returns true in the copy. In the original it returns
 * false, once `status` is known.
 */
bool handover_start(struct handover *handover, const char *name, int *status);
/* Lets the original exit with `status`. What the copy prints from here on goes to `output_fd`. */
void handover_finish(struct handover *handover, int status, int output_fd);

#endif
