#include "gpufind/transport/libssh/support.h"

#include <string.h>

#include "gpufind/base/text.h"
#include "gpufind/transport/kerberos.h"
#include "gpufind/transport/settings/ssh_environment.h"
#include "gpufind/transport/settings/ssh_settings.h"

/* Settings that libssh lacks. Each needs ssh unless it is off or has its `harmless` value. */
static const struct {
    const char *keyword;
    const char *harmless;
    const char *reason;
} unsupported_settings[] = {
    {"certificatefile", NULL, "a user certificate"},
    {"pkcs11provider", NULL, "a PKCS#11 token"},
    {"hostbasedauthentication", NULL, "host-based authentication"},
    {"knownhostscommand", NULL, "KnownHostsCommand"},
    {"revokedhostkeys", NULL, "RevokedHostKeys"},
    {"verifyhostkeydns", NULL, "VerifyHostKeyDNS"},
    {"checkhostip", NULL, "CheckHostIP"},
    {"nohostauthenticationforlocalhost", NULL, "NoHostAuthenticationForLocalhost"},
    {"bindaddress", NULL, "BindAddress"},
    {"bindinterface", NULL, "BindInterface"},
    {"setenv", NULL, "SetEnv"},
    {"refuseconnection", NULL, "RefuseConnection"},
    {"requiredrsasize", "1024", "RequiredRSASize"},
    {"connectionattempts", "1", "ConnectionAttempts"},
};

static const char *unsupported_setting(const struct route *route)
{
    for (size_t i = 0; i < COUNT_OF(unsupported_settings); i++)
        if (ssh_setting_is_on(&route->settings, unsupported_settings[i].keyword) &&
            !text_equal(route_setting(route, unsupported_settings[i].keyword),
                        unsupported_settings[i].harmless))
            return unsupported_settings[i].reason;
    if (!route_allows_keys(route))
        return "a login without keys";
    if (!route_has_bastion(route) &&
        (route_setting(route, "proxycommand") || route_setting(route, "proxyjump")))
        return "a ProxyCommand";
    if (ssh_environment_matters(&route->settings))
        return "SendEnv";
    return kerberos_applies(&route->settings) ? "GSSAPI" : NULL;
}

/* libssh can honour a user's list of algorithms only if it has the list's first choice. */
static const char *unsupported_algorithm(const struct route *route, const struct strings *defaults)
{
    static const struct {
        const char *keyword;
        enum ssh_options_e option;
    } lists[] = {{"kexalgorithms", SSH_OPTIONS_KEY_EXCHANGE},
                 {"ciphers", SSH_OPTIONS_CIPHERS_C_S},
                 {"macs", SSH_OPTIONS_HMAC_C_S}};
    bool honoured = true;
    for (size_t i = 0; honoured && i < COUNT_OF(lists); i++) {
        const char *list = route_setting(route, lists[i].keyword);
        bool chosen = defaults->count > 0 || !resolver_ssh(route->context.resolver);
        if (!list || !chosen || text_equal(list, ssh_setting(defaults, lists[i].keyword)))
            continue;
        char *first = xstrndup(list, strcspn(list, ","));
        ssh_session trial = alloc_check(ssh_new());
        honoured =
            !strchr("+-^", first[0]) && ssh_options_set(trial, lists[i].option, first) == SSH_OK;
        ssh_free(trial);
        free(first);
    }
    return honoured ? NULL : "an algorithm that libssh lacks";
}

static const char *unsupported_identity(const struct route *route)
{
    if (route->has_unexpanded_identity)
        return "an IdentityFile that only ssh can expand";
    if (route->agent.has_certificate_or_sk)
        return "a security key or certificate in the agent";
    for (size_t i = 0; i < route->identity_count; i++)
        if (route->identities[i].needs_ssh)
            return route->identities[i].needs_ssh;
    return route->uses_keychain ? "a passphrase in the macOS keychain" : NULL;
}

/* Whether ssh might trust the host by a key of a type that libssh may lack. */
static bool has_unusual_host_key(const struct route *route)
{
    const struct strings *types = &route->host_keys.types;
    struct strings allowed = {0};
    strings_split(&allowed, route_setting(route, "hostkeyalgorithms"), ",");
    bool has_common = false;
    bool has_allowed_unusual = false;
    for (size_t i = 0; i < types->count; i++) {
        if (known_hosts_is_common_type(types->items[i]))
            has_common = true;
        else if (strings_contain(&allowed, types->items[i]))
            has_allowed_unusual = true;
    }
    strings_free(&allowed);
    return has_allowed_unusual || (types->count > 0 && !has_common);
}

static const char *unsupported_known_hosts(struct route *route)
{
    route_find_host_keys(route);
    /* ssh -G joins the paths with spaces, so a path that holds a space is split wrongly. */
    for (size_t i = 0; i < route->key_files.count; i++)
        if (route->key_files.items[i][0] != '/' || strpbrk(route->key_files.items[i], "%$"))
            return "a known_hosts path that only ssh can find";
    if (route->host_keys.has_authority)
        return "a host certificate authority";
    if (has_unusual_host_key(route))
        return "a type of host key that libssh lacks";
    if (route->host_keys.keys.count > 0 || route->key_name[0] != '[')
        return NULL;
    struct host_keys portless;
    known_hosts_find(route->context.known_hosts, &route->key_files,
                     route_setting(route, "hostname"), &portless);
    bool listed = portless.keys.count > 0 || portless.revoked.count > 0 || portless.has_authority;
    host_keys_free(&portless);
    return listed ? "a known_hosts entry without the port" : NULL;
}

const char *libssh_unsupported_feature(struct route *route, const struct strings *ssh_defaults)
{
    if (route->has_master)
        return "a live ControlMaster";
    const char *feature = unsupported_setting(route);
    if (!feature)
        feature = unsupported_identity(route);
    if (!feature)
        feature = unsupported_algorithm(route, ssh_defaults);
    return feature ? feature : unsupported_known_hosts(route);
}
