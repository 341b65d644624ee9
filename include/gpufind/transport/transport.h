/* The state that all connections share. Any thread may use a transport. */
#ifndef GPUFIND_TRANSPORT_TRANSPORT_H
#define GPUFIND_TRANSPORT_TRANSPORT_H

#include <stdbool.h>

#include "gpufind/base/destination.h"
#include "gpufind/base/strings.h"
#include "gpufind/base/text.h"
#include "gpufind/transport/attempt.h"

struct route; /* opaque outside transport/ */

/* The means by which a link reaches its host. */
enum carrier { CARRIER_AUTO, CARRIER_LIBSSH, CARRIER_OPENSSH, CARRIER_LOCAL };

/* The name of each enum carrier, followed by NULL. */
extern const char *const carrier_names[];

struct transport_options {
    const char *ssh_config; /* as ssh -F; may be NULL */
    enum carrier carrier;
    bool may_prompt;
};

struct transport {
    struct transport_options options;
    struct resolver *_Atomic resolver;
    struct resolver **old_resolvers; /* replaced by transport_reload; a login may still use one */
    size_t old_resolver_count;
    _Atomic double forgiven_at;
    struct known_hosts *known_hosts;
    struct agents *agents;
    struct keyring *keyring;
    struct bastions *bastions;
};

struct transport *transport_new(const struct transport_options *options);
void transport_free(struct transport *transport);
/*
 * Closes every bastion connection, except those being opened at this moment. Other threads may
 * still be using the transport: their tunnels are cut, and the next host logs in again.
 */
void transport_disconnect(struct transport *transport);

/* A digest that changes with the SSH configuration files and with the ssh program. */
struct token transport_fingerprint(const struct transport *transport);

/* Starts a route to `destination` with the transport's shared state; see route_resolve. */
bool transport_resolve(struct transport *transport, const struct destination *destination,
                       struct route *route, struct attempt *attempt);

/* Whether a host failed because a key is locked, and transport_unlock could ask about it. */
bool transport_wants_passphrase(struct transport *transport);
/*
 * Asks for the passphrases on the terminal. The hosts that failed are then worth another try, with
 * the unlocked key or by other means.
 */
void transport_unlock(struct transport *transport);
/* Lets hosts and bastions that have refused a login be tried again at once. */
void transport_forgive(struct transport *transport);
/*
 * As transport_forgive, and reads the SSH configuration, the agent's keys and the Kerberos ticket
 * anew. If the configuration has changed, each link reconnects at its next use. Only one thread
 * may call this.
 */
void transport_reload(struct transport *transport);

/* Adds the hosts that the SSH configuration lists by name, not by pattern. */
void transport_list_aliases(const char *ssh_config, struct strings *aliases);
bool transport_knows_alias(const char *ssh_config, const char *name);

#endif
