#include "gpufind/transport/libssh/login.h"

#include <string.h>

#include "gpufind/base/text.h"
#include "gpufind/transport/libssh/support.h"
#include "gpufind/transport/route_fail.h"
#include "gpufind/transport/settings/ssh_settings.h"
#include "gpufind/transport/socket.h"

bool libssh_is_closed(ssh_session session)
{
    return !ssh_is_connected(session) ||
           (ssh_get_status(session) & (SSH_CLOSED | SSH_CLOSED_ERROR));
}

bool libssh_wait(ssh_session session, double max_wait, struct attempt *attempt)
{
    int fd = ssh_get_fd(session);
    if (fd < 0 || ssh_get_error_code(session) == SSH_FATAL)
        return attempt_fail(attempt, FAULT_UNREACHABLE, "the connection was cut");
    bool writing = ssh_get_poll_flags(session) & SSH_WRITE_PENDING;
    socket_hurry(fd);
    return attempt_poll(attempt,
                        &(struct pollfd){.fd = fd, .events = writing ? POLLIN | POLLOUT : POLLIN},
                        1, max_wait);
}

/*
 * Lists the host key algorithms, with the types in known_hosts first, as ssh does. Otherwise the
 * host might present a key of a type that is not on file.
 */
static char *host_key_preference(const struct route *route)
{
    struct strings allowed = {0};
    struct buffer ordered = {0};
    strings_split(&allowed,
                  text_or(route_setting(route, "hostkeyalgorithms"),
                          "ssh-ed25519,ecdsa-sha2-nistp256,ecdsa-sha2-nistp384,ecdsa-sha2-nistp521,"
                          "rsa-sha2-512,rsa-sha2-256"),
                  ",");
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < allowed.count; i++) {
            const char *name = allowed.items[i];
            bool on_file = strings_contain(&route->host_keys.types,
                                           text_starts(name, "rsa-sha2") ? "ssh-rsa" : name);
            if (on_file == (pass == 0) && !text_has(name, "@"))
                buffer_item(&ordered, ",", "%s", name);
        }
    }
    strings_free(&allowed);
    return buffer_detach(&ordered);
}

bool libssh_configure(ssh_session session, const struct route *route, struct attempt *attempt)
{
    char *host_keys = host_key_preference(route);
    const struct {
        enum ssh_options_e option;
        const void *value;
    } options[] = {
        {SSH_OPTIONS_PROCESS_CONFIG, &(bool){false}},
        {SSH_OPTIONS_HOST, "host"}, /* the socket is connected already */
        {SSH_OPTIONS_USER, route_setting(route, "user")},
        {SSH_OPTIONS_SSH_DIR, "/nonexistent"},
        {SSH_OPTIONS_KNOWNHOSTS, "/dev/null"},
        {SSH_OPTIONS_GLOBAL_KNOWNHOSTS, "/dev/null"},
        {SSH_OPTIONS_HOSTKEYS, host_keys},
        {SSH_OPTIONS_KEY_EXCHANGE, route_setting(route, "kexalgorithms")},
        {SSH_OPTIONS_CIPHERS_C_S, route_setting(route, "ciphers")},
        {SSH_OPTIONS_CIPHERS_S_C, route_setting(route, "ciphers")},
        {SSH_OPTIONS_HMAC_C_S, route_setting(route, "macs")},
        {SSH_OPTIONS_HMAC_S_C, route_setting(route, "macs")},
        {SSH_OPTIONS_PUBLICKEY_ACCEPTED_TYPES,
         text_or(route_setting(route, "pubkeyacceptedalgorithms"),
                 route_setting(route, "pubkeyacceptedkeytypes"))},
    };
    bool accepted = true;
    for (size_t i = 0; accepted && i < COUNT_OF(options); i++)
        accepted = !options[i].value ||
                   ssh_options_set(session, options[i].option, options[i].value) == SSH_OK;
    free(host_keys);
    ssh_set_blocking(session, 0);
    return accepted || attempt_fail(attempt, FAULT_UNSUPPORTED, "an algorithm that libssh lacks");
}

static bool exchange_keys(ssh_session session, struct attempt *attempt)
{
    attempt_step(attempt, STEP_HOST_KEY);
    int result = SSH_AGAIN;
    while ((result = ssh_connect(session)) == SSH_AGAIN)
        if (!libssh_wait(session, 0, attempt))
            return false;
    if (result == SSH_OK)
        return true;
    const char *cause = ssh_get_error(session);
    if (text_has(cause, "no match for method"))
        return attempt_fail(attempt, FAULT_UNSUPPORTED, "an algorithm that libssh lacks");
    if (text_has(cause, "ocket error") || text_has(cause, "disconnected"))
        return attempt_fail(attempt, FAULT_UNREACHABLE,
                            "the connection was closed before the login");
    return attempt_fail(attempt, FAULT_OTHER, "handshake failed: %.200s", cause);
}

static bool check_host_key(struct route *route, const char *type, const char *key,
                           struct attempt *attempt)
{
    const struct host_keys *known = &route->host_keys;
    if (strings_contain(&known->revoked, key))
        return route_fail_revoked_key(attempt);
    if (known->keys.count > 0)
        return strings_contain(&known->keys, key) ||
               known_hosts_has_key(route->context.known_hosts, &route->key_files, route->key_name,
                                   key) ||
               route_fail_changed_key(route, attempt);
    if (!route_accepts_new_keys(route))
        return route_fail_unknown_key(route, attempt);
    /* As in ssh, a file that cannot be written does not stop the login. */
    if (route_setting(route, "userknownhostsfile"))
        known_hosts_append(route->key_files.items[0], route->key_name,
                           ssh_setting_is_on(&route->settings, "hashknownhosts"), type, key);
    return true;
}

static bool verify_host(ssh_session session, struct route *route, struct attempt *attempt)
{
    ssh_key key = NULL;
    char *text = NULL;
    bool trusted =
        ssh_get_server_publickey(session, &key) == SSH_OK &&
                ssh_pki_export_pubkey_base64(key, &text) == SSH_OK
            ? check_host_key(route, ssh_key_type_to_char(ssh_key_type(key)), text, attempt)
            : attempt_fail(attempt, FAULT_HOST_KEY, "the host showed no key that libssh can read");
    ssh_string_free_char(text);
    ssh_key_free(key);
    return trusted;
}

enum method { WITH_KEY, WITH_AGENT, WITH_NOTHING };

static int try_method(ssh_session session, enum method method, const struct identity *identity)
{
    if (method != WITH_KEY)
        return method == WITH_AGENT ? ssh_userauth_agent(session, NULL)
                                    : ssh_userauth_none(session, NULL);
    if (identity->private_key)
        return ssh_userauth_publickey(session, NULL, identity->private_key);
    /* Offer only the public half of a locked key, to learn whether its passphrase would help. */
    return identity->public_key ? ssh_userauth_try_publickey(session, NULL, identity->public_key)
                                : SSH_AUTH_SUCCESS;
}

static int offer(ssh_session session, enum method method, const struct identity *identity,
                 struct attempt *attempt)
{
    int result = SSH_AUTH_AGAIN;
    while ((result = try_method(session, method, identity)) == SSH_AUTH_AGAIN)
        if (libssh_is_closed(session) || !libssh_wait(session, 0, attempt))
            return SSH_AUTH_ERROR;
    return result;
}

static int offer_agent(ssh_session session, const struct route *route, struct attempt *attempt)
{
    bool useful = false;
    for (size_t i = 0; i < route->agent.keys.count; i++) {
        bool offered = false;
        for (size_t j = 0; j < route->identity_count; j++)
            offered = offered ||
                      (route->identities[j].private_key &&
                       text_equal(route->identities[j].public_text, route->agent.keys.items[i]));
        useful = useful || !offered;
    }
    bool allowed = libssh_supports_agent_order(route) ||
                   !ssh_setting_is_on(&route->settings, "identitiesonly");
    int fd = useful && allowed ? socket_connect_local(route->agent_path, attempt) : -1;
    if (fd < 0)
        return SSH_AUTH_DENIED;
    socket_set_blocking(fd, true);
    attempt_may_block_on(attempt, fd);
    ssh_set_agent_socket(session, fd);
    return offer(session, WITH_AGENT, NULL, attempt);
}

struct login {
    int result;
    bool partial;       /* a key was accepted, but the host wants another factor */
    const char *locked; /* the path of a locked key that the host would accept */
};

static bool should_continue(struct login *login)
{
    login->partial = login->partial || login->result == SSH_AUTH_PARTIAL;
    return login->result == SSH_AUTH_DENIED || login->result == SSH_AUTH_PARTIAL;
}

static void offer_files(ssh_session session, const struct route *route, bool in_agent,
                        struct login *login, struct attempt *attempt)
{
    for (size_t i = 0; should_continue(login) && i < route->identity_count; i++) {
        const struct identity *identity = &route->identities[i];
        if (route_in_agent(route, identity) != in_agent ||
            !(identity->private_key || (identity->locked && !in_agent && !login->locked)))
            continue;
        login->result = offer(session, WITH_KEY, identity, attempt);
        if (login->result == SSH_AUTH_SUCCESS && !identity->private_key) {
            login->locked = identity->path;
            login->result = SSH_AUTH_DENIED;
        }
    }
}

static bool explain_refusal(ssh_session session, const struct route *route,
                            const struct login *login, struct attempt *attempt)
{
    if (attempt->trace.fault == FAULT_TIMEOUT || attempt->trace.fault == FAULT_CANCELLED)
        return false;
    if (login->locked)
        return route_fail_locked_key(route, login->locked, attempt);
    if (text_has(ssh_get_error(session), "Too many authentication failures"))
        return attempt_fail(
            attempt, FAULT_AUTH,
            "too many keys were offered; set IdentityFile and IdentitiesOnly for it");
    if (login->result == SSH_AUTH_ERROR && libssh_is_closed(session))
        return attempt_fail(attempt, FAULT_UNREACHABLE, "the connection was cut during the login");
    if (login->result == SSH_AUTH_ERROR) /* as when an agent signs only for ssh itself */
        return attempt_fail(attempt, FAULT_UNSUPPORTED, "a key that libssh could not sign with");
    unsigned methods = (unsigned)ssh_userauth_list(session, NULL);
    return route_fail_login(
        route, login->partial || (methods && !(methods & SSH_AUTH_METHOD_PUBLICKEY)), attempt);
}

/*
 * Tries the keys in the same order as ssh. Unlike ssh, tries the "none" method only where there is
 * no key at all.
 */
static bool authenticate(ssh_session session, const struct route *route, struct attempt *attempt)
{
    attempt_step(attempt, STEP_LOGIN);
    struct login login = {.result = SSH_AUTH_DENIED};
    offer_files(session, route, true, &login, attempt);
    if (should_continue(&login))
        login.result = offer_agent(session, route, attempt);
    offer_files(session, route, false, &login, attempt);
    if (should_continue(&login) && !login.partial &&
        route->identity_count + route->agent.keys.count == 0)
        login.result = offer(session, WITH_NOTHING, NULL, attempt);
    return login.result == SSH_AUTH_SUCCESS || explain_refusal(session, route, &login, attempt);
}

bool libssh_login(ssh_session session, struct route *route, struct attempt *attempt)
{
    return exchange_keys(session, attempt) && verify_host(session, route, attempt) &&
           authenticate(session, route, attempt);
}
