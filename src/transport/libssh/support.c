#include "gpufind/transport/libssh/support.h"

#include <string.h>
#include <unistd.h>

#include "gpufind/base/file.h"
#include "gpufind/base/text.h"
#include "gpufind/base/units.h"
#include "gpufind/transport/child.h"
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

static pthread_once_t ticket_once = PTHREAD_ONCE_INIT;
static bool has_ticket;

static void find_kerberos_ticket(void)
{
    has_ticket =
        getenv("KRB5CCNAME") || file_exists(units_label("/tmp/krb5cc_%ld", (long)getuid()).text);
    char *klist = has_ticket ? NULL : file_find_program("klist");
    if (!klist)
        return;
    struct strings command = {0};
    struct buffer ignored = {0};
    struct attempt attempt;
    attempt_begin(&attempt, 1, -1);
    attempt_start_clock(&attempt);
    strings_add_each(&command, klist, "-s", NULL);
    has_ticket = child_run(&command, "", &ignored, &ignored, &attempt) == 0;
    buffer_clear(&ignored);
    strings_free(&command);
    free(klist);
}

/* Debian turns GSSAPI on for everyone, but it matters only to users with a Kerberos ticket. */
static bool uses_kerberos(const struct route *route)
{
    if (!ssh_setting_is_on(&route->settings, "gssapiauthentication") &&
        !ssh_setting_is_on(&route->settings, "gssapikeyexchange"))
        return false;
    pthread_once(&ticket_once, find_kerberos_ticket);
    return has_ticket;
}

/*
 * Whether SendEnv passes a variable that matters. Language and colour settings cannot change what
 * the scripts find.
 */
static bool sends_environment(const struct route *route)
{
    static const char *const cosmetic[] = {"LANG",     "LC_",  "COLORTERM",
                                           "NO_COLOR", "TERM", "XMODIFIERS"};
    struct strings lines = {0};
    struct strings patterns = {0};
    ssh_setting_all(&route->settings, "sendenv", &lines);
    for (size_t i = 0; i < lines.count; i++)
        strings_split(&patterns, lines.items[i], " ");
    bool sends = false;
    for (size_t i = 0; i < patterns.count; i++) {
        bool matters = true;
        for (size_t j = 0; j < COUNT_OF(cosmetic); j++)
            matters = matters && !text_starts(patterns.items[i], cosmetic[j]);
        sends =
            sends || (matters && (strpbrk(patterns.items[i], "*?") || getenv(patterns.items[i])));
    }
    strings_free(&patterns);
    strings_free(&lines);
    return sends;
}

static const char *unsupported_setting(const struct route *route)
{
    for (size_t i = 0; i < COUNT_OF(unsupported_settings); i++)
        if (ssh_setting_is_on(&route->settings, unsupported_settings[i].keyword) &&
            !text_equal(route_setting(route, unsupported_settings[i].keyword),
                        unsupported_settings[i].harmless))
            return unsupported_settings[i].reason;
    const char *methods = route_setting(route, "preferredauthentications");
    if (ssh_setting_is_off(&route->settings, "pubkeyauthentication") ||
        (methods && !text_has(methods, "publickey")))
        return "a login without keys";
    if (!route_has_bastion(route) &&
        (route_setting(route, "proxycommand") || route_setting(route, "proxyjump")))
        return "a ProxyCommand";
    if (sends_environment(route))
        return "SendEnv";
    return uses_kerberos(route) ? "GSSAPI" : NULL;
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

static bool is_configured(const struct route *route, const char *agent_key)
{
    for (size_t i = 0; i < route->identity_count; i++)
        if (text_equal(route->identities[i].public_text, agent_key))
            return true;
    return false;
}

bool libssh_supports_agent_order(const struct route *route)
{
    bool after_unconfigured = false;
    for (size_t i = 0; i < route->agent.keys.count; i++) {
        bool configured = is_configured(route, route->agent.keys.items[i]);
        if (configured && after_unconfigured)
            return false;
        after_unconfigured = after_unconfigured || !configured;
    }
    return !after_unconfigured || !ssh_setting_is_on(&route->settings, "identitiesonly");
}

static const char *unsupported_identity(const struct route *route)
{
    if (route->has_unexpanded_identity)
        return "an IdentityFile that only ssh can expand";
    if (route->agent.has_certificate_or_sk)
        return "a security key or certificate in the agent";
    for (size_t i = 0; i < route->identity_count; i++) {
        const struct identity *identity = &route->identities[i];
        if (identity->needs_ssh)
            return identity->needs_ssh;
        if (!identity->private_key && route_in_agent(route, identity) &&
            !libssh_supports_agent_order(route))
            return "a choice among the agent's keys";
    }
    return NULL;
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
