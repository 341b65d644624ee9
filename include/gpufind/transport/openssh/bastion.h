/* One login to each bastion, held by a ControlMaster and shared by every host behind it. */
#ifndef GPUFIND_TRANSPORT_OPENSSH_BASTION_H
#define GPUFIND_TRANSPORT_OPENSSH_BASTION_H

#include "gpufind/transport/openssh/command.h"
#include "gpufind/transport/route.h"
#include "gpufind/transport/stream.h"

struct bastions;

struct bastions *bastions_new(void);
void bastions_free(struct bastions *bastions);
/* Closes each connection that no thread is opening. A user's own ControlMaster stays alive. */
void bastions_disconnect(struct bastions *bastions);
/* Allows new logins. Until then a bastion that refused a login is not tried a second time. */
void bastions_clear_failures(struct bastions *bastions);

/*
 * Gets a login to the route's own host that several ssh can share, and sets `socket` to its
 * ControlPath. That is the user's ControlMaster if there is one, and otherwise a new `master`. The
 * caller frees both, even after a failure.
 */
bool bastions_share_login(struct bastions *bastions, struct route *route, char **socket,
                          struct stream *master, struct attempt *attempt);
/*
 * Logs in to the route's bastion where needed, and builds a command whose standard input and
 * output lead to the SSH port of the route's host.
 */
bool bastions_tunnel_command(struct bastions *bastions, const struct route *route,
                             struct strings *command, struct attempt *attempt);
/*
 * Builds the ssh command for the route, up to and including the host. Where the route has a
 * bastion, the command uses the shared login. The other arguments are openssh_command_start's.
 */
bool bastions_ssh_command(struct bastions *bastions, const struct route *route,
                          enum openssh_purpose purpose, const struct strings *options,
                          struct strings *command, struct attempt *attempt);

#endif
