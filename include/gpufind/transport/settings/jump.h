/* Recognises a bastion in ProxyJump, or in the older ProxyCommand ssh -W %h:%p BASTION. */
#ifndef GPUFIND_TRANSPORT_SETTINGS_JUMP_H
#define GPUFIND_TRANSPORT_SETTINGS_JUMP_H

#include "gpufind/transport/settings/resolver.h"

/* The last bastion on the way to a host. */
struct jump {
    struct strings arguments; /* name the bastion to ssh; empty where there is no bastion */
    char *login_command;      /* what a person would type to log in to the bastion */
};

/* Leaves `jump` empty where the host has no proxy, or a proxy that only ssh understands. */
void jump_find(struct jump *jump, const struct resolver *resolver, const struct strings *settings);
void jump_free(struct jump *jump);

#endif
