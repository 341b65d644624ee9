/* What all connections share. Any thread may use it. */
#ifndef GPUFIND_TRANSPORT_TRANSPORT_H
#define GPUFIND_TRANSPORT_TRANSPORT_H

#include <stdbool.h>

#include "gpufind/base/strings.h"

enum carrier { CARRIER_AUTO, CARRIER_LIBSSH, CARRIER_OPENSSH, CARRIER_LOCAL };

/* Ends with NULL. */
extern const char *const carrier_names[];

struct transport_options {
    const char *ssh_config; /* as ssh -F; may be NULL */
    enum carrier carrier;
    bool may_prompt;
};

struct transport {
    struct transport_options options;
    struct resolver *resolver;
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

/* Whether a host failed for want of a passphrase that transport_unlock could ask for. */
bool transport_wants_passphrase(struct transport *transport);
/* Asks on the terminal. Those hosts are then worth another try, with the key or by other means. */
void transport_unlock(struct transport *transport);
/* Lets bastions that refused the login be tried again. */
void transport_forgive(struct transport *transport);

/* Adds the hosts that the SSH configuration names outright. */
void transport_list_aliases(const char *ssh_config, struct strings *aliases);
bool transport_knows_alias(const char *ssh_config, const char *name);

#endif
