#include "gpufind/transport/libssh/auth.h"

#include <libssh/callbacks.h>

#include "gpufind/base/text.h"
#include "gpufind/transport/libssh/agent_filter.h"
#include "gpufind/transport/libssh/login.h"
#include "gpufind/transport/route_fail.h"
#include "gpufind/transport/settings/ssh_settings.h"
#include "gpufind/transport/socket.h"

enum {
    MAX_FACTORS = 4,
    MAX_EMPTY_CHALLENGES = 16,
    /* After this many wrong keys, sshd's default MaxAuthTries has no room for the other methods. */
    MANY_KEYS = 5,
};

enum method { WITH_KEY, WITH_AGENT, WITH_NONE, WITH_KEYBOARD };

struct login {
    ssh_session session;
    struct route *route;
    struct attempt *attempt;
    struct strings agent_keys; /* those that ssh would offer, in its order */
    int result;                /* of the last request */
    enum method method;        /* of the last request */
    int factors;               /* how often the host has accepted a method and asked for more */
    bool keys_refused;         /* the host has answered every key, and still wants a login */
    bool too_many_keys;        /* the host hung up, and gave that as its reason */
    const char *locked;        /* the path of a locked key that the host would accept */
};

static void note_log_line(int priority, const char *function, const char *line, void *context)
{
    (void)priority;
    (void)function;
    struct login *login = context;
    if (login && text_has(line, "SSH_MSG_DISCONNECT") &&
        text_has(line, "Too many authentication failures"))
        login->too_many_keys = true;
}

/*
 * Follows libssh's log, which each thread has to itself, until called with NULL. When the host
 * hangs up, libssh 0.11 tries the next key, and the error of that replaces the host's reason.
 */
static void follow_log(struct login *login)
{
    ssh_set_log_callback(note_log_line);
    ssh_set_log_userdata(login);
    ssh_set_log_level(login ? SSH_LOG_PACKET : SSH_LOG_NOLOG);
}

/* The first key file with that public key. With `loaded`, only a file that can sign counts. */
static const struct identity *find_file(const struct route *route, const char *key, bool loaded)
{
    for (size_t i = 0; i < route->identity_count; i++)
        if (text_equal(route->identities[i].public_text, key) &&
            (!loaded || route->identities[i].private_key))
            return &route->identities[i];
    return NULL;
}

/* As in ssh, the agent's keys that an IdentityFile names come before its other keys. */
static void choose_agent_keys(const struct route *route, struct strings *chosen)
{
    const struct strings *keys = &route->agent.keys;
    for (size_t i = 0; i < keys->count; i++)
        if (find_file(route, keys->items[i], false))
            strings_add_once(chosen, keys->items[i]);
    for (size_t i = 0; !ssh_setting_is_on(&route->settings, "identitiesonly") && i < keys->count;
         i++)
        strings_add_once(chosen, keys->items[i]);
}

/* Whether the key is offered from this file: not through the agent, nor from another copy. */
static bool is_offered_as_file(const struct route *route, const struct identity *identity)
{
    const struct identity *loaded = find_file(route, identity->public_text, true);
    return !route_in_agent(route, identity) && (loaded ? loaded == identity : identity->locked);
}

static int send_request(ssh_session session, enum method method, const struct identity *identity)
{
    if (method == WITH_AGENT)
        return ssh_userauth_agent(session, NULL);
    if (method == WITH_NONE)
        return ssh_userauth_none(session, NULL);
    if (method == WITH_KEYBOARD)
        return ssh_userauth_kbdint(session, NULL, NULL);
    if (identity->private_key)
        return ssh_userauth_publickey(session, NULL, identity->private_key);
    /* Offer only the public half of a locked key, to learn whether its passphrase would help. */
    return identity->public_key ? ssh_userauth_try_publickey(session, NULL, identity->public_key)
                                : SSH_AUTH_SUCCESS;
}

static void request(struct login *login, enum method method, const struct identity *identity)
{
    login->method = method;
    while ((login->result = send_request(login->session, method, identity)) == SSH_AUTH_AGAIN) {
        if (libssh_is_closed(login->session) || !libssh_wait(login->session, 0, login->attempt)) {
            login->result = SSH_AUTH_ERROR;
            return;
        }
    }
}

/* The host lists its methods with each refusal. Before the first, a key is worth a try. */
static bool host_takes(const struct login *login, unsigned method)
{
    unsigned methods = (unsigned)ssh_userauth_list(login->session, NULL);
    return (methods ? methods : SSH_AUTH_METHOD_PUBLICKEY) & method;
}

static bool wants_key(const struct login *login)
{
    return login->result == SSH_AUTH_DENIED && host_takes(login, SSH_AUTH_METHOD_PUBLICKEY);
}

static bool is_whole_listing(const struct route *route, const struct strings *keys)
{
    bool same = keys->count == route->agent.keys.count;
    for (size_t i = 0; same && i < keys->count; i++)
        same = text_equal(keys->items[i], route->agent.keys.items[i]);
    return same;
}

static void offer_through_agent(struct login *login, const struct strings *keys)
{
    struct agent_filter *filter = NULL;
    int fd = socket_connect_local(login->route->agent_path, login->attempt);
    if (fd >= 0 && !is_whole_listing(login->route, keys))
        filter = agent_filter_start(&fd, keys);
    if (fd < 0)
        return;
    socket_set_blocking(fd, true);
    attempt_may_block_on(login->attempt, fd);
    ssh_set_agent_socket(login->session, fd);
    request(login, WITH_AGENT, NULL);
    agent_filter_stop(filter);
}

/* Offers each key once, in ssh's order. */
static void offer_keys(struct login *login)
{
    const struct route *route = login->route;
    struct strings rest = {0};
    for (size_t i = 0; wants_key(login) && i < login->agent_keys.count; i++) {
        /* Signing with the file takes one round trip less than signing through the agent. */
        const struct identity *file = find_file(route, login->agent_keys.items[i], true);
        if (file && rest.count == 0)
            request(login, WITH_KEY, file);
        else
            strings_add(&rest, login->agent_keys.items[i]);
    }
    if (rest.count > 0)
        offer_through_agent(login, &rest);
    strings_free(&rest);
    for (size_t i = 0; wants_key(login) && i < route->identity_count; i++) {
        const struct identity *file = &route->identities[i];
        if (!is_offered_as_file(route, file) || (file->locked && login->locked))
            continue;
        request(login, WITH_KEY, file);
        if (login->result == SSH_AUTH_SUCCESS && !file->private_key) {
            login->locked = file->path;
            login->result = SSH_AUTH_DENIED;
        }
    }
}

/* Answers challenges that hold no prompt. At a prompt, the result stays SSH_AUTH_INFO. */
static void answer_empty_challenges(struct login *login)
{
    if (login->result != SSH_AUTH_DENIED || login->locked ||
        !route_allows_keyboard_interactive(login->route) ||
        !host_takes(login, SSH_AUTH_METHOD_INTERACTIVE))
        return;
    int challenges = 0;
    do
        request(login, WITH_KEYBOARD, NULL);
    while (login->result == SSH_AUTH_INFO && ssh_userauth_kbdint_getnprompts(login->session) == 0 &&
           ++challenges < MAX_EMPTY_CHALLENGES);
}

static bool explain_refusal(const struct login *login)
{
    struct attempt *attempt = login->attempt;
    if (attempt->trace.fault == FAULT_TIMEOUT || attempt->trace.fault == FAULT_CANCELLED)
        return false;
    if (login->locked)
        return route_fail_locked_key(login->route, login->locked, attempt);
    if (login->keys_refused || login->result != SSH_AUTH_ERROR)
        return route_fail_login(login->route,
                                login->factors > 0 || !host_takes(login, SSH_AUTH_METHOD_PUBLICKEY),
                                attempt);
    if (login->too_many_keys)
        return attempt_fail(
            attempt, FAULT_AUTH,
            "too many keys were offered; set IdentityFile and IdentitiesOnly for it");
    if (libssh_is_closed(login->session))
        return attempt_fail(attempt, FAULT_UNREACHABLE, "the connection was cut during the login");
    /* An agent may sign only for ssh itself. */
    return attempt_fail_unsupported(attempt, "a key that libssh could not sign with");
}

static size_t count_keys(const struct login *login)
{
    size_t count = login->agent_keys.count;
    for (size_t i = 0; i < login->route->identity_count; i++)
        count += is_offered_as_file(login->route, &login->route->identities[i]);
    return count;
}

/*
 * ssh begins with the "none" method, which costs a round trip and seldom succeeds. Here it follows
 * the keys, unless they are so many that the host would hang up first.
 */
bool libssh_authenticate(ssh_session session, struct route *route, struct attempt *attempt)
{
    attempt_step(attempt, STEP_LOGIN);
    struct login login = {
        .session = session, .route = route, .attempt = attempt, .result = SSH_AUTH_DENIED};
    choose_agent_keys(route, &login.agent_keys);
    bool none_first = count_keys(&login) >= MANY_KEYS;
    follow_log(&login);
    if (none_first)
        request(&login, WITH_NONE, NULL);
    for (;;) {
        offer_keys(&login);
        login.keys_refused = login.result == SSH_AUTH_DENIED && count_keys(&login) > 0;
        if (login.result == SSH_AUTH_DENIED && login.factors == 0 && !none_first)
            request(&login, WITH_NONE, NULL);
        answer_empty_challenges(&login);
        if (login.result != SSH_AUTH_PARTIAL || ++login.factors == MAX_FACTORS)
            break;
        login.result = SSH_AUTH_DENIED;
    }
    follow_log(NULL);
    strings_free(&login.agent_keys);
    if (login.result != SSH_AUTH_SUCCESS)
        return explain_refusal(&login);
    route->needed_no_key =
        login.factors == 0 && (login.method == WITH_NONE || login.method == WITH_KEYBOARD);
    return true;
}
