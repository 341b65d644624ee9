/*
 * Forwards ports of this machine's loopback to a host. gpufind does the listening itself, and gives
 * each connection to an `ssh -W`, so no forwarding can outlive it in a user's ControlMaster.
 */
#ifndef GPUFIND_TRANSPORT_FORWARD_H
#define GPUFIND_TRANSPORT_FORWARD_H

#include "gpufind/transport/listener.h"
#include "gpufind/transport/tunnel.h"

struct forward;

struct forwarded_port {
    struct listener listener;
    long remote;
};

/*
 * Serves the ports on a thread until forward_stop, and takes over their listeners. That thread
 * calls `tell` when connections begin to fail. Returns NULL if there can be no thread.
 */
struct forward *forward_start(const struct tunnel_target *target,
                              const struct forwarded_port *ports, size_t count,
                              void (*tell)(const char *sentence));
/* Closes every port and connection. `forward` may be NULL. */
void forward_stop(struct forward *forward);

#endif
