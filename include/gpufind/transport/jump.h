/* Recognises a bastion in ProxyJump, or in the older ProxyCommand ssh -W %h:%p BASTION. */
#ifndef GPUFIND_TRANSPORT_JUMP_H
#define GPUFIND_TRANSPORT_JUMP_H

#include "gpufind/transport/route.h"

/* Sets the route's `bastion` and `bastion_typed`, unless only ssh can make sense of the proxy. */
void jump_find_bastion(struct route *route);

#endif
