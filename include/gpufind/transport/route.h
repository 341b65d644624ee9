/* How to reach one host: its settings, the keys on both sides, and any bastion between. */
#ifndef GPUFIND_TRANSPORT_ROUTE_H
#define GPUFIND_TRANSPORT_ROUTE_H

#include "gpufind/base/destination.h"
#include "gpufind/transport/agent.h"
#include "gpufind/transport/keyring.h"
#include "gpufind/transport/known_hosts.h"
#include "gpufind/transport/transport.h"

struct route {
    struct transport *transport;
    struct strings arguments; /* what names the host to ssh */
    char *typed;              /* the command that a person would log in with */
    struct strings settings;
    int depth; /* bastions between it and the host that was asked for */

    /* Set by route_survey. */
    bool has_master;        /* a ControlMaster to it is alive */
    struct strings bastion; /* what names the bastion to ssh; empty for none */
    char *bastion_typed;
    char *agent_path;
    struct agent_listing agent;
    struct identity *identities;
    size_t identity_count;
    bool has_odd_identity; /* a path that only ssh can expand */

    /* Set by route_find_host_keys. */
    char *key_name; /* its name in known_hosts */
    struct strings key_files;
    struct host_keys host_keys;
};

/* Both need route_free, even after a failure. */
bool route_resolve(struct route *route, struct transport *transport,
                   const struct destination *destination, struct attempt *attempt);
bool route_resolve_bastion(struct route *route, const struct route *behind,
                           struct attempt *attempt);
bool route_survey(struct route *route, struct attempt *attempt);
void route_find_host_keys(struct route *route);
void route_free(struct route *route);

const char *route_setting(const struct route *route, const char *keyword);
/* The same text for any two names of one account on one machine. */
char *route_endpoint(const struct route *route);
bool route_in_agent(const struct route *route, const struct identity *identity);
/* Whether an unknown host key is to be accepted. */
bool route_accepts_new_keys(const struct route *route);

/* The failures that both carriers report in the same words. Each returns false. */
bool route_fail_unknown_key(const struct route *route, struct attempt *attempt);
bool route_fail_changed_key(struct route *route, struct attempt *attempt);
bool route_fail_revoked_key(struct attempt *attempt);
bool route_fail_locked_key(const struct route *route, const char *path, struct attempt *attempt);
bool route_fail_login(const struct route *route, bool wants_more, struct attempt *attempt);

#endif
