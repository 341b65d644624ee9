/* Connects the user's own terminal to a host, through the system's ssh. */
#ifndef GPUFIND_TRANSPORT_ATTACH_H
#define GPUFIND_TRANSPORT_ATTACH_H

#include "gpufind/base/destination.h"
#include "gpufind/transport/child.h"
#include "gpufind/transport/transport.h"

enum { ATTACH_SSH_FAILED = 255 };

/* An ordinary interactive login, exactly as `ssh HOST` gives; a shell for localhost. */
bool attach_login(struct transport *transport, const struct destination *destination,
                  struct child *child);

/*
 * Runs `command` through the host's login shell. The command gets gpufind's standard input and
 * error, and writes its output to `output_fd`.
 */
bool attach_command(struct transport *transport, const struct destination *destination,
                    const char *command, bool with_terminal, int output_fd, struct child *child,
                    struct error *error);
/* Stops the child, with SIGTERM first so that ssh can restore the terminal. */
void attach_hang_up(struct child *child);

#endif
