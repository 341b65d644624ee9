/*
 * libssh offers a host every key that the agent lists, and each wrong key counts against the host's
 * MaxAuthTries. A filter stands between libssh and the agent: it lists only the chosen keys, and
 * passes all other requests on. It has a thread, because libssh blocks while it asks an agent.
 */
#ifndef GPUFIND_TRANSPORT_LIBSSH_AGENT_FILTER_H
#define GPUFIND_TRANSPORT_LIBSSH_AGENT_FILTER_H

#include "gpufind/base/strings.h"

struct agent_filter;

/*
 * Takes over `*fd`, a non-blocking connection to the agent, and replaces it with a connection to
 * the filter. `keys` are in base64. On failure, returns NULL with `*fd` closed.
 */
struct agent_filter *agent_filter_start(int *fd, const struct strings *keys);
/* Never waits for the agent. `filter` may be NULL. */
void agent_filter_stop(struct agent_filter *filter);

#endif
