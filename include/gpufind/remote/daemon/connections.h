/*
 * The daemon's connections to hosts. Each call of gpufind logs in with a transport of its own, so
 * that it finds keys, the agent and known_hosts as they are now. A connection outlasts that call.
 */
#ifndef GPUFIND_REMOTE_DAEMON_CONNECTIONS_H
#define GPUFIND_REMOTE_DAEMON_CONNECTIONS_H

#include "gpufind/remote/daemon/message.h"
#include "gpufind/remote/probe.h"

struct kept_connection {
    struct connection connection;
    struct probe_request request; /* the one that opened the connection; it owns the target */
    struct call_transport *transport;
    bool in_use;
    double idle_until;
};

struct connections {
    struct transport_options options;
    struct kept_connection **all;
    size_t count;
};

/*
 * Returns an idle connection that suits the request if `may_reuse`, or else a new one that is not
 * open yet. Takes over the request's contents.
 */
struct kept_connection *connections_acquire(struct connections *connections,
                                            struct probe_request *request, bool may_reuse);
/* As connections_acquire, but only one that is open already, or else NULL. Takes nothing over. */
struct kept_connection *connections_lend(struct connections *connections,
                                         const struct probe_request *request);
/* Keeps the connection for its `persist` time, if it is open and no other leads to its host. */
void connections_release(struct connections *connections, struct kept_connection *kept);
/* Closes those that have been idle for their time. Returns when the next will be, or INFINITY. */
double connections_expire(struct connections *connections, double now);

#endif
