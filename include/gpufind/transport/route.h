/* How to reach one host: its settings, the keys on both sides, and any bastion between. */
#ifndef GPUFIND_TRANSPORT_ROUTE_H
#define GPUFIND_TRANSPORT_ROUTE_H

#include "gpufind/base/destination.h"
#include "gpufind/transport/agent.h"
#include "gpufind/transport/keyring.h"
#include "gpufind/transport/known_hosts.h"
#include "gpufind/transport/settings/jump.h"
#include "gpufind/transport/settings/resolver.h"

/* What all routes share. A route does not own these objects. */
struct route_context {
    struct resolver *resolver;
    struct known_hosts *known_hosts;
    struct agents *agents;
    struct keyring *keyring;
    bool may_prompt;    /* for a passphrase, on the terminal */
    double forgiven_at; /* refusals from before this clock_wall() time do not count */
};

struct route {
    struct route_context context;
    struct strings arguments; /* name the host to ssh */
    char *login_command;      /* what a person would type to log in to the host */
    struct strings settings;
    int depth; /* 0 for the host that was asked for, 1 for its bastion, and so on */

    /* Set by route_prepare_login. With a live ControlMaster the rest stay empty. */
    bool has_master; /* the user has a live ControlMaster to the host */
    struct jump bastion;
    char *agent_path;
    struct agent_listing agent;
    struct identity *identities;
    size_t identity_count;
    bool has_unexpanded_identity; /* an IdentityFile has a path that only ssh can expand */
    bool uses_keychain; /* ssh may find the passphrase of a locked key in the macOS keychain */

    /* Set by route_find_host_keys. */
    char *key_name; /* the host's name in known_hosts */
    struct strings key_files;
    struct host_keys host_keys;

    /* Set during the login. */
    bool uses_openssh;
    bool was_dialled;
    bool needed_no_key; /* the host let the user in without a key, now or at an earlier login */
};

/* Looks up the host's SSH settings. The route needs route_free, even after a failure. */
bool route_resolve(struct route *route, const struct route_context *context,
                   const struct destination *destination, struct attempt *attempt);
/* As route_resolve, for the bastion of the route `behind`. */
bool route_resolve_bastion(struct route *route, const struct route *behind,
                           struct attempt *attempt);
/* Finds what a login can use: a ControlMaster, or else the bastion, key files and agent. */
bool route_prepare_login(struct route *route, struct attempt *attempt);
/* Looks the host up in known_hosts. A second call does nothing. */
void route_find_host_keys(struct route *route);
void route_free(struct route *route);

const char *route_setting(const struct route *route, const char *keyword);
/* A new string that is equal for any two names of the same account on the same machine. */
char *route_endpoint(const struct route *route);
bool route_has_bastion(const struct route *route);
/* Whether the user's agent holds the key of `identity`. */
bool route_in_agent(const struct route *route, const struct identity *identity);
/* The first key file that needs its passphrase and is not in the agent, or NULL. */
const struct identity *route_first_locked_key(const struct route *route);
/* Whether a locked key is the only known way to log in. */
bool route_needs_passphrase(const struct route *route);
/* Whether the settings allow that method of logging in. */
bool route_allows_keys(const struct route *route);
bool route_allows_keyboard_interactive(const struct route *route);
/* Whether an unknown host key is to be accepted. */
bool route_accepts_new_keys(const struct route *route);

#endif
