/* What an SSH agent holds. libssh signs with an agent, but cannot list it or outwait a dead one. */
#ifndef GPUFIND_TRANSPORT_AGENT_H
#define GPUFIND_TRANSPORT_AGENT_H

#include "gpufind/base/strings.h"
#include "gpufind/transport/attempt.h"

struct agents;

struct agent_listing {
    struct strings keys; /* in base64 */
    bool has_special;    /* a certificate or a security key */
    bool silent;         /* it took the question and gave no answer */
};

struct agents *agents_new(void);
void agents_free(struct agents *agents);
/* Hosts that start together share one question. A silent agent gets part of the deadline. */
bool agents_list(struct agents *agents, const char *path, struct agent_listing *listing,
                 struct attempt *attempt);

#endif
