#include "gpufind/transport/route.h"

#include <string.h>

#include "gpufind/base/text.h"
#include "gpufind/transport/kerberos.h"
#include "gpufind/transport/settings/ssh_settings.h"
#include "gpufind/transport/socket.h"

bool route_resolve(struct route *route, const struct route_context *context,
                   const struct destination *destination, struct attempt *attempt)
{
    *route =
        (struct route){.context = *context, .login_command = destination_ssh_command(destination)};
    resolver_add_destination(context->resolver, destination, &route->arguments);
    return resolver_settings(context->resolver, destination, &route->settings, attempt);
}

bool route_resolve_bastion(struct route *route, const struct route *behind, struct attempt *attempt)
{
    *route = (struct route){.context = behind->context,
                            .login_command = xstrdup(behind->bastion.login_command),
                            .depth = behind->depth + 1};
    strings_extend(&route->arguments, &behind->bastion.arguments);
    return resolver_settings_for(route->context.resolver, &route->arguments, &route->settings,
                                 attempt);
}

const char *route_setting(const struct route *route, const char *keyword)
{
    return ssh_setting(&route->settings, keyword);
}

char *route_endpoint(const struct route *route)
{
    const char *proxy = route_setting(route, "proxycommand");
    /* With %n, a ProxyCommand may choose the machine by the name that the user typed. */
    return xformat("%s@%s:%s %s %s %s", route_setting(route, "user"),
                   route_setting(route, "hostname"), route_setting(route, "port"),
                   text_or(route_setting(route, "proxyjump"), ""), text_or(proxy, ""),
                   text_has(proxy, "%n") ? route->login_command : "");
}

static bool master_is_alive(const struct route *route)
{
    const char *path = route_setting(route, "controlpath");
    return path && resolver_ssh(route->context.resolver) && socket_is_listening(path);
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
        if (path && keyring_load(route->context.keyring, path, &identity))
            *APPEND(route->identities, route->identity_count) = identity;
        route->has_unexpanded_identity = route->has_unexpanded_identity || !path;
        free(path);
    }
    strings_free(&written);
}

bool route_prepare_login(struct route *route, struct attempt *attempt)
{
    route->has_master = master_is_alive(route);
    if (route->has_master)
        return true;
    jump_find(&route->bastion, route->context.resolver, &route->settings);
    load_identities(route);
    route->agent_path = find_agent(route);
    if (route->agent_path &&
        !agents_list(route->context.agents, route->agent_path, &route->agent, attempt))
        return false;
    route->uses_keychain =
        route_first_locked_key(route) && resolver_uses_keychain(route->context.resolver);
    return true;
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
    known_hosts_find(route->context.known_hosts, &route->key_files, route->key_name,
                     &route->host_keys);
}

bool route_has_bastion(const struct route *route)
{
    return route->bastion.arguments.count > 0;
}

bool route_in_agent(const struct route *route, const struct identity *identity)
{
    return strings_contain(&route->agent.keys, identity->public_text);
}

const struct identity *route_first_locked_key(const struct route *route)
{
    for (size_t i = 0; i < route->identity_count; i++)
        if (route->identities[i].locked && !route_in_agent(route, &route->identities[i]))
            return &route->identities[i];
    return NULL;
}

static bool allows_method(const struct route *route, const char *method, const char *keyword)
{
    const char *methods = route_setting(route, "preferredauthentications");
    return !ssh_setting_is_off(&route->settings, keyword) &&
           (!methods || text_has(methods, method));
}

bool route_allows_keys(const struct route *route)
{
    return allows_method(route, "publickey", "pubkeyauthentication");
}

bool route_allows_keyboard_interactive(const struct route *route)
{
    return allows_method(route, "keyboard-interactive", "kbdinteractiveauthentication") &&
           !ssh_setting_is_on(&route->settings, "batchmode");
}

static bool has_usable_key(const struct route *route)
{
    for (size_t i = 0; i < route->identity_count; i++) {
        const struct identity *identity = &route->identities[i];
        if (identity->private_key || route_in_agent(route, identity) ||
            (identity->needs_ssh && !identity->locked))
            return true;
    }
    return route->has_unexpanded_identity || route->uses_keychain ||
           route->agent.has_certificate_or_sk || route_setting(route, "pkcs11provider") ||
           (route->agent.keys.count > 0 && !ssh_setting_is_on(&route->settings, "identitiesonly"));
}

bool route_needs_passphrase(const struct route *route)
{
    /* Without its public half, a locked key cannot be recognised among the agent's keys. */
    const struct identity *locked = route_first_locked_key(route);
    if (!locked || (!locked->public_text && route->agent.keys.count > 0))
        return false;
    return route_allows_keys(route) && !has_usable_key(route) && !route->needed_no_key &&
           !ssh_setting_is_on(&route->settings, "hostbasedauthentication") &&
           !kerberos_applies(&route->settings);
}

bool route_accepts_new_keys(const struct route *route)
{
    return ssh_setting_is_off(&route->settings, "stricthostkeychecking") ||
           text_equal(route_setting(route, "stricthostkeychecking"), "accept-new");
}

void route_free(struct route *route)
{
    strings_free(&route->arguments);
    strings_free(&route->settings);
    jump_free(&route->bastion);
    strings_free(&route->agent.keys);
    strings_free(&route->key_files);
    host_keys_free(&route->host_keys);
    free(route->login_command);
    free(route->agent_path);
    free(route->identities);
    free(route->key_name);
    *route = (struct route){0};
}
