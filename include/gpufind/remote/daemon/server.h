/*
 * The daemon is a background process that probes hosts when a client asks, and at no other time. It
 * keeps connections for `persist`, and finishes a probe that its client no longer waits for.
 */
#ifndef GPUFIND_REMOTE_DAEMON_SERVER_H
#define GPUFIND_REMOTE_DAEMON_SERVER_H

#include "gpufind/transport/transport.h"

/*
 * Serves the `clients` that are connected already, and those that `listener` (or -1) accepts.
 * Once it has no client, probe or connection left, or is interrupted, it calls `retire` (or NULL).
 * It returns when every connection that it has lent has come back.
 */
void daemon_serve(const struct transport_options *options, int listener, const int *clients,
                  size_t client_count, void (*retire)(void *context), void *context);

#endif
