/* Connects the user's own terminal to a host. */
#ifndef GPUFIND_TRANSPORT_ATTACH_H
#define GPUFIND_TRANSPORT_ATTACH_H

#include "gpufind/base/destination.h"
#include "gpufind/transport/channel.h"
#include "gpufind/transport/child.h"
#include "gpufind/transport/transport.h"

enum { ATTACH_SSH_FAILED = 255 };

/* An ordinary interactive login, exactly as `ssh HOST` gives; a shell for localhost. */
bool attach_login(struct transport *transport, const struct destination *destination,
                  struct child *child);

/* Adds the words of an ssh that reaches the host as a probe does; a command may follow them. */
bool attach_ssh_command(struct transport *transport, const struct destination *destination,
                        bool with_terminal, struct strings *words, struct error *error);
/*
 * False if the user's commands need a login of their own instead of a channel: on this machine,
 * or where the SSH settings forward an agent, a display or ports. Free the variables either way.
 */
bool attach_channel_settings(struct transport *transport, const struct destination *destination,
                             struct channel_settings *settings);
/* Runs `command` through the host's login shell. `fds` are as for child_start_on. */
bool attach_command(struct transport *transport, const struct destination *destination,
                    const char *command, bool with_terminal, const int fds[3], struct child *child,
                    struct error *error);
/* Stops the child, with SIGTERM first so that ssh can restore the terminal. */
void attach_hang_up(struct child *child);

#endif
