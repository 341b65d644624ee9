#include "gpufind/transport/route.h"

#include <string.h>

#include "gpufind/base/text.h"
#include "gpufind/transport/jump.h"
#include "gpufind/transport/resolver.h"
#include "gpufind/transport/socket.h"
#include "gpufind/transport/ssh_files.h"
#include "gpufind/transport/ssh_settings.h"

bool route_resolve(struct route *route, struct transport *transport,
                   const struct destination *destination, struct attempt *attempt)
{
    *route = (struct route){.transport = transport, .typed = destination_ssh_command(destination)};
    resolver_add_destination(transport->resolver, destination, &route->arguments);
    return resolver_settings(transport->resolver, destination, &route->settings, attempt);
}

bool route_resolve_bastion(struct route *route, const struct route *behind, struct attempt *attempt)
{
    *route = (struct route){.transport = behind->transport,
                            .typed = xstrdup(behind->bastion_typed),
                            .depth = behind->depth + 1};
    strings_extend(&route->arguments, &behind->bastion);
    return resolver_settings_for(route->transport->resolver, &route->arguments, &route->settings,
                                 attempt);
}

const char *route_setting(const struct route *route, const char *keyword)
{
    return ssh_setting(&route->settings, keyword);
}

char *route_endpoint(const struct route *route)
{
    const char *proxy = route_setting(route, "proxycommand");
    /* A command may route by the name as typed. */
    return xformat("%s@%s:%s %s %s %s", route_setting(route, "user"),
                   route_setting(route, "hostname"), route_setting(route, "port"),
                   text_or(route_setting(route, "proxyjump"), ""), text_or(proxy, ""),
                   text_has(proxy, "%n") ? route->typed : "");
}

static bool master_is_alive(const struct route *route)
{
    const char *path = route_setting(route, "controlpath");
    return path && resolver_ssh(route->transport->resolver) && socket_is_listening(path);
}

static char *find_agent(const struct route *route)
{
    struct strings chosen = {0};
    ssh_setting_all(&route->settings, "identityagent", &chosen);
    const char *name = chosen.count > 0 ? chosen.items[0] : "SSH_AUTH_SOCK";
    char *path = NULL;
    if (text_equal(name, "SSH_AUTH_SOCK") || name[0] == '$')
        path = xstrdup(text_or(getenv(name + (name[0] == '$')), NULL));
    else if (!text_equal(name, "none"))
        path = ssh_setting_expand(&route->settings, name);
    strings_free(&chosen);
    return path;
}

static void load_identities(struct route *route)
{
    struct strings written = {0};
    ssh_setting_all(&route->settings, "identityfile", &written);
    for (size_t i = 0; i < written.count; i++) {
        char *path = ssh_setting_expand(&route->settings, written.items[i]);
        struct identity identity;
        if (path && keyring_load(route->transport->keyring, path, &identity))
            *APPEND(route->identities, route->identity_count) = identity;
        route->has_odd_identity = route->has_odd_identity || !path;
        free(path);
    }
    strings_free(&written);
}

bool route_survey(struct route *route, struct attempt *attempt)
{
    route->has_master = master_is_alive(route);
    if (route->has_master)
        return true;
    jump_find_bastion(route);
    load_identities(route);
    route->agent_path = find_agent(route);
    return !route->agent_path ||
           agents_list(route->transport->agents, route->agent_path, &route->agent, attempt);
}

static void add_key_files(struct route *route, const char *keyword)
{
    struct strings written = {0};
    strings_split(&written, route_setting(route, keyword), " ");
    for (size_t i = 0; i < written.count; i++)
        strings_adopt(&route->key_files, ssh_expand_home(written.items[i]));
    strings_free(&written);
}

void route_find_host_keys(struct route *route)
{
    if (route->key_name)
        return;
    const char *alias = route_setting(route, "hostkeyalias");
    const char *host = route_setting(route, "hostname");
    const char *port = route_setting(route, "port");
    route->key_name = text_lower(alias || text_equal(port, "22") ? xstrdup(text_or(alias, host))
                                                                 : xformat("[%s]:%s", host, port));
    add_key_files(route, "userknownhostsfile");
    add_key_files(route, "globalknownhostsfile");
    known_hosts_find(route->transport->known_hosts, &route->key_files, route->key_name,
                     &route->host_keys);
}

bool route_in_agent(const struct route *route, const struct identity *identity)
{
    return strings_contain(&route->agent.keys, identity->public_text);
}

bool route_accepts_new_keys(const struct route *route)
{
    return ssh_setting_is_off(&route->settings, "stricthostkeychecking") ||
           text_equal(route_setting(route, "stricthostkeychecking"), "accept-new");
}

bool route_fail_unknown_key(const struct route *route, struct attempt *attempt)
{
    const char *strictness = route_setting(route, "stricthostkeychecking");
    bool would_ask = !strictness || text_equal(strictness, "ask");
    return attempt_fail(attempt, FAULT_HOST_KEY, "unknown host key; check it once with: ssh%s%s",
                        would_ask ? "" : " -o StrictHostKeyChecking=ask",
                        route->typed + strlen("ssh"));
}

bool route_fail_changed_key(struct route *route, struct attempt *attempt)
{
    route_find_host_keys(route);
    struct strings fix = {0};
    char *usual = ssh_expand_home("~/.ssh/known_hosts");
    strings_add_each(&fix, "ssh-keygen", "-R", route->key_name, NULL);
    if (route->host_keys.file && !text_equal(route->host_keys.file, usual))
        strings_add_each(&fix, "-f", route->host_keys.file, NULL);
    char *command = strings_join_quoted(&fix);
    attempt_fail(attempt, FAULT_HOST_KEY,
                 "the host key has CHANGED; if its admin confirms that: %s", command);
    free(command);
    free(usual);
    strings_free(&fix);
    return false;
}

bool route_fail_revoked_key(struct attempt *attempt)
{
    return attempt_fail(attempt, FAULT_HOST_KEY, "the host key is REVOKED; tell the host's admin");
}

bool route_fail_locked_key(const struct route *route, const char *path, struct attempt *attempt)
{
    keyring_want(route->transport->keyring, path);
    return attempt_fail(attempt, FAULT_LOCKED_KEY, "the key needs its passphrase; run: ssh-add %s",
                        path);
}

bool route_fail_login(const struct route *route, bool wants_more, struct attempt *attempt)
{
    const char *name = route->typed + strlen("ssh ");
    if (wants_more && route_setting(route, "controlpath"))
        return attempt_fail(
            attempt, FAULT_AUTH,
            "it wants a password or second factor; open a ControlMaster: ssh -MNf %s", name);
    if (wants_more)
        return attempt_fail(attempt, FAULT_AUTH,
                            "it wants a password or second factor; put 'ControlPath ~/.ssh/cm-%%C' "
                            "in ~/.ssh/config and open a ControlMaster: ssh -MNf %s",
                            name);
    if (route->agent.silent)
        return attempt_fail(attempt, FAULT_AUTH,
                            "login refused, and the agent at %s does not answer; restart it",
                            route->agent_path);
    return attempt_fail(attempt, FAULT_AUTH, "login as %s refused; try: ssh-copy-id %s",
                        route_setting(route, "user"), name);
}

void route_free(struct route *route)
{
    strings_free(&route->arguments);
    strings_free(&route->settings);
    strings_free(&route->bastion);
    strings_free(&route->agent.keys);
    strings_free(&route->key_files);
    host_keys_free(&route->host_keys);
    free(route->typed);
    free(route->bastion_typed);
    free(route->agent_path);
    free(route->identities);
    free(route->key_name);
    *route = (struct route){0};
}
