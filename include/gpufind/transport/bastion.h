/* One login to each bastion, held by a ControlMaster and shared by every host behind it. */
#ifndef GPUFIND_TRANSPORT_BASTION_H
#define GPUFIND_TRANSPORT_BASTION_H

#include "gpufind/transport/route.h"

struct bastions;

struct bastions *bastions_new(void);
void bastions_free(struct bastions *bastions);
/* Closes each connection that no thread is opening. A user's own ControlMaster stays alive. */
void bastions_disconnect(struct bastions *bastions);
/* A refusal is otherwise remembered for good, so that it costs one attempt. */
void bastions_forgive(struct bastions *bastions);

/* Logs in where needed, and gives the command whose input and output lead to the route's host. */
bool bastion_tunnel_command(const struct route *route, struct strings *command,
                            struct attempt *attempt);

#endif
