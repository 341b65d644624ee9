/* Whether libssh can do for a host exactly what ssh would. */
#ifndef GPUFIND_TRANSPORT_FITNESS_H
#define GPUFIND_TRANSPORT_FITNESS_H

#include "gpufind/transport/route.h"

/* NULL where it can; else the reason, such as "a live ControlMaster". Needs a surveyed route. */
const char *fitness_obstacle(struct route *route, const struct strings *ssh_defaults);
/* Whether the agent's own order of keys is the one that ssh would offer them in. */
bool fitness_agent_order_suits(const struct route *route);

#endif
