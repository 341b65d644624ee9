#include "gpufind/transport/libssh/login.h"

#include <string.h>

#include "gpufind/base/text.h"
#include "gpufind/transport/route_fail.h"
#include "gpufind/transport/settings/resolver.h"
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
    /* ssh_get_poll_flags asks for POLLOUT after each packet, even if all has been sent. */
    bool writing = ssh_get_status(session) & SSH_WRITE_PENDING;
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

/*
 * Unless the user has chosen an order, AES-GCM goes before ssh's own first choice, ChaCha20, for
 * which libssh sets up libcrypto anew at each packet. NULL leaves the list to libssh.
 */
static char *cipher_preference(const struct route *route)
{
    static const char cheapest[] = "aes256-gcm@openssh.com";
    const char *allowed = route_setting(route, "ciphers");
    if (resolver_sets_ciphers(route->context.resolver) || !text_has(allowed, cheapest))
        return xstrdup(allowed);
    return xformat("%s,%s", cheapest, allowed); /* to name it twice does no harm */
}

bool libssh_configure(ssh_session session, const struct route *route, struct attempt *attempt)
{
    char *host_keys = host_key_preference(route);
    char *ciphers = cipher_preference(route);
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
        {SSH_OPTIONS_CIPHERS_C_S, ciphers},
        {SSH_OPTIONS_CIPHERS_S_C, ciphers},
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
    free(ciphers);
    free(host_keys);
    ssh_set_blocking(session, 0);
    return accepted || attempt_fail_unsupported(attempt, "an algorithm that libssh lacks");
}

static bool exchange_keys(ssh_session session, struct attempt *attempt)
{
    attempt_step(attempt, STEP_HOST_KEY);
    int result = SSH_AGAIN;
    while ((result = ssh_connect(session)) == SSH_AGAIN)
        if (!libssh_wait(session, 0, attempt))
            break;
    if (result == SSH_OK)
        return true;
    if (result == SSH_AGAIN && attempt->trace.fault != FAULT_UNREACHABLE)
        return false;
    /* libssh may report algorithms that do not match as a socket error, so ssh has to judge. */
    if (ssh_get_serverbanner(session))
        return attempt_fail_unsupported(attempt, "a key exchange that libssh could not finish");
    const char *cause = ssh_get_error(session);
    if (result == SSH_AGAIN || text_has(cause, "ocket error") || text_has(cause, "disconnected"))
        return route_fail_turned_away(attempt);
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

bool libssh_handshake(ssh_session session, struct route *route, struct attempt *attempt)
{
    route->was_dialled = true;
    return exchange_keys(session, attempt) && verify_host(session, route, attempt);
}
