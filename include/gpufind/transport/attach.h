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

/* Runs `command` by the host's login shell, on our standard input and error, and on `output_fd`. */
bool attach_command(struct transport *transport, const struct destination *destination,
                    const char *command, bool with_terminal, int output_fd, struct child *child,
                    struct error *error);
/* Ends it gently, so that it restores the terminal. */
void attach_hang_up(struct child *child);

#endif
