/*
 * Lists the keys in an SSH agent. libssh can sign with an agent, but cannot list its keys, and
 * waits forever for an agent that hangs.
 */
#ifndef GPUFIND_TRANSPORT_AGENT_H
#define GPUFIND_TRANSPORT_AGENT_H

#include "gpufind/base/strings.h"
#include "gpufind/transport/attempt.h"

enum { AGENT_REQUEST_IDENTITIES = 11, AGENT_IDENTITIES_ANSWER = 12 };

struct agents;

struct agent_listing {
    struct strings keys;        /* in base64 */
    bool has_certificate_or_sk; /* a certificate or a security key is among the keys */
    bool silent;                /* the agent accepted the request and never answered */
};

struct agents *agents_new(void);
void agents_free(struct agents *agents);
/*
 * Lists the agent at `path`. Hosts that start together share one request. An agent that does not
 * answer is given only a part of the attempt's time.
 */
bool agents_list(struct agents *agents, const char *path, struct agent_listing *listing,
                 struct attempt *attempt);
/* Makes the next agents_list ask the agent again. */
void agents_forget(struct agents *agents);

#endif
