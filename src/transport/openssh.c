#include "gpufind/transport/openssh.h"

#include <stdio.h>
#include <string.h>

#include "gpufind/base/regex.h"
#include "gpufind/base/text.h"
#include "gpufind/transport/bastion.h"
#include "gpufind/transport/child_stream.h"
#include "gpufind/transport/resolver.h"
#include "gpufind/transport/ssh_settings.h"

static void add_option(struct strings *command, const char *option)
{
    strings_add_each(command, "-o", option, NULL);
}

static void adopt_option(struct strings *command, char *option)
{
    add_option(command, option);
    free(option);
}

static void add_overrides(const struct route *route, enum openssh_purpose purpose,
                          struct strings *command)
{
    /* An older ssh refuses the keywords that it does not know, and does not list them either. */
    if (route_setting(route, "remotecommand"))
        add_option(command, "RemoteCommand=none");
    if (route_setting(route, "stdinnull")) {
        add_option(command, "StdinNull=no");
        add_option(command, "ForkAfterAuthentication=no");
        add_option(command, purpose == OPENSSH_MASTER ? "SessionType=none" : "SessionType=default");
    }
    if (ssh_setting_is_off(&route->settings, "stricthostkeychecking"))
        add_option(command, "StrictHostKeyChecking=accept-new"); /* never a changed key */
    strings_add_each(command, purpose == OPENSSH_TERMINAL ? "-tt" : "-T", "-e", "none", NULL);
    add_option(command, "BatchMode=yes");
    add_option(command, "PermitLocalCommand=no");
    add_option(command, "ControlPersist=no");
    add_option(command, purpose == OPENSSH_MASTER ? "ControlMaster=yes" : "ControlMaster=no");
    if (purpose == OPENSSH_JOB || purpose == OPENSSH_TERMINAL) {
        add_option(command, "LogLevel=ERROR");
        return;
    }
    strings_add_each(command, "-a", "-x", NULL);
    add_option(command, "ClearAllForwardings=yes");
    add_option(command, "Tunnel=no");
    add_option(command, "LogLevel=DEBUG1");
}

static const struct identity *first_locked(const struct route *route)
{
    for (size_t i = 0; i < route->identity_count; i++)
        if (route->identities[i].locked && !route_in_agent(route, &route->identities[i]))
            return &route->identities[i];
    return NULL;
}

static bool has_open_key(const struct route *route)
{
    for (size_t i = 0; i < route->identity_count; i++)
        if (!route->identities[i].locked)
            return true;
    return route->agent.keys.count > 0;
}

/* A key opened with its passphrase reaches ssh through a private agent. */
static void choose_agent(const struct route *route, struct strings *command)
{
    bool needs_lent_key = route->agent.keys.count == 0;
    for (size_t i = 0; i < route->identity_count; i++)
        needs_lent_key = needs_lent_key || (route->identities[i].opened &&
                                            !route_in_agent(route, &route->identities[i]));
    char *lender = needs_lent_key ? keyring_agent(route->transport->keyring) : NULL;
    if (lender || route->agent.silent)
        adopt_option(command, xformat("IdentityAgent=%s", text_or(lender, "none")));
    free(lender);
}

static bool add_tunnel(const struct route *route, struct strings *command, struct attempt *attempt)
{
    struct strings tunnel = {0};
    bool open = bastion_tunnel_command(route, &tunnel, attempt);
    char *words = strings_join_quoted(&tunnel);
    struct buffer option = {0};
    buffer_add(&option, "ProxyCommand=");
    for (const char *at = words; *at; at++)
        buffer_format(&option, *at == '%' ? "%%%c" : "%c", *at);
    adopt_option(command, buffer_detach(&option));
    /* A newer ssh would look for another socket, since %C covers the jump host. */
    add_option(command, "ControlPath=none");
    free(words);
    strings_free(&tunnel);
    return open;
}

bool openssh_command(struct route *route, enum openssh_purpose purpose,
                     const struct strings *options, struct strings *command,
                     struct attempt *attempt)
{
    const char *ssh = resolver_ssh(route->transport->resolver);
    if (!ssh)
        return attempt_fail(attempt, FAULT_OTHER,
                            "this needs the ssh program; install openssh-client");
    const struct identity *locked = first_locked(route);
    if (locked && !has_open_key(route) && route->transport->options.may_prompt && !locked->declined)
        return route_fail_locked_key(route, locked->path, attempt);
    /* An ssh that a proxy starts is not in batch mode, and must not open a dialog either. */
    strings_add_each(command, "env", "SSH_ASKPASS_REQUIRE=never", ssh, NULL);
    if (options)
        strings_extend(command, options);
    add_overrides(route, purpose, command);
    choose_agent(route, command);
    bool ready = route->bastion.count == 0 || add_tunnel(route, command, attempt);
    strings_extend(command, &route->arguments);
    return ready;
}

char *openssh_last_words(const struct buffer *log)
{
    static struct pattern chatter = {
        .source = "^(debug\\d|OpenSSH_|Authenticated to|Transferred:|Bytes per|Connection closed "
                  "by UNKNOWN|kex_exchange_identification: Connection closed)"};
    struct strings lines = {0};
    strings_split(&lines, log->data, "\r\n");
    char *last = NULL;
    for (size_t i = lines.count; !last && i-- > 0;)
        if (!pattern_match(&chatter, lines.items[i], NULL))
            last = xstrdup(lines.items[i]);
    strings_free(&lines);
    return last;
}

static bool explain_refusal(struct route *route, const char *log, const char *methods,
                            struct attempt *attempt)
{
    bool wants_more =
        text_has(log, "with partial success") || (methods && !text_has(methods, "publickey"));
    const struct identity *locked = first_locked(route);
    if (locked && !wants_more)
        return route_fail_locked_key(route, locked->path, attempt);
    return route_fail_login(
        route, wants_more || (route->depth > 0 && text_has(methods, "keyboard-interactive")),
        attempt);
}

static bool explain(struct route *route, const struct buffer *errors, struct attempt *attempt)
{
    static struct pattern unreachable = {
        .source = "(?:connect to host \\S+ port \\d+: |ssh: (?=Could not resolve))([^\\r\\n]+)"};
    static struct pattern denied = {
        .source = "Permission denied \\(([^)]*)\\)|Too many authentication failures"};
    const char *log = buffer_text(errors);
    struct match match;
    if (text_has(log, "REVOKED HOST KEY") || text_has(log, "revoked by file"))
        return route_fail_revoked_key(attempt);
    if (text_has(log, "HOST IDENTIFICATION HAS CHANGED"))
        return route_fail_changed_key(route, attempt);
    if (text_has(log, "Host key verification failed"))
        return route_fail_unknown_key(route, attempt);
    if (pattern_match(&denied, log, &match)) {
        char *methods = match_text(&match, 1);
        explain_refusal(route, log, methods, attempt);
        free(methods);
        return false;
    }
    if (pattern_match(&unreachable, log, &match))
        return attempt_fail(attempt, FAULT_UNREACHABLE, "%.*s", (int)match.length[1],
                            match.start[1]);
    if (text_has(log, "Session open refused by peer") || text_has(log, "stdio forwarding failed"))
        return attempt_fail(attempt, FAULT_UNREACHABLE, "the bastion cannot reach it");
    char *last = openssh_last_words(errors);
    attempt_fail(attempt, FAULT_UNREACHABLE, "%s",
                 text_or(last, "the connection was closed before the login"));
    free(last);
    return false;
}

static void follow(struct stream *stream, struct attempt *attempt)
{
    static struct pattern connecting = {.source = "debug1: Connecting to \\S+ \\[([^\\]]+)\\]"};
    static const struct {
        const char *sign;
        enum step step;
    } signs[] = {
        {"debug1: Connecting to ", STEP_TCP},
        {"debug1: Executing proxy", STEP_TCP},
        {"debug1: Connection established", STEP_HOST_KEY},
        {"debug1: Remote protocol version", STEP_HOST_KEY},
        {"SSH2_MSG_NEWKEYS received", STEP_LOGIN},
        {"debug1: Entering interactive session", STEP_COMMAND},
        {"master session id", STEP_COMMAND},
    };
    const char *log = buffer_text(&stream->errors);
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (signs[i].step > attempt->trace.step && text_has(log, signs[i].sign))
            attempt_step(attempt, signs[i].step);
    struct match match;
    if (pattern_match(&connecting, log, &match))
        snprintf(stream->address, sizeof stream->address, "%.*s", (int)match.length[1],
                 match.start[1]);
}

bool openssh_await_login(struct route *route, struct stream *stream, struct attempt *attempt)
{
    enum { MAX_LOG_LENGTH = 1 << 18 };
    while (attempt->trace.step < STEP_COMMAND && stream->output.length == 0) {
        if (stream->ended || stream->errors.length > MAX_LOG_LENGTH)
            return explain(route, &stream->errors, attempt);
        if (!stream->pump(stream, 0, attempt))
            return false;
        follow(stream, attempt);
    }
    buffer_clear(&stream->errors);
    return true;
}

bool openssh_open(struct stream *stream, struct route *route, struct attempt *attempt)
{
    struct strings command = {0};
    bool open = openssh_command(route, OPENSSH_SCRIPT, NULL, &command, attempt);
    strings_add(&command, STREAM_COMMAND);
    open = open && child_stream_open(stream, &command, attempt) &&
           openssh_await_login(route, stream, attempt);
    strings_free(&command);
    return open;
}
