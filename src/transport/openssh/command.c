#include "gpufind/transport/openssh/command.h"

#include "gpufind/base/buffer.h"
#include "gpufind/base/text.h"
#include "gpufind/transport/openssh/askpass.h"
#include "gpufind/transport/route_fail.h"
#include "gpufind/transport/settings/ssh_settings.h"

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
    /*
     * An older ssh rejects keywords that it does not know, so override only those that ssh -G
     * listed.
     */
    if (route_setting(route, "remotecommand"))
        add_option(command, "RemoteCommand=none");
    if (route_setting(route, "stdinnull")) {
        add_option(command, "StdinNull=no");
        add_option(command, "ForkAfterAuthentication=no");
        add_option(command, purpose == OPENSSH_MASTER ? "SessionType=none" : "SessionType=default");
    }
    if (ssh_setting_is_off(&route->settings, "stricthostkeychecking"))
        add_option(command, "StrictHostKeyChecking=accept-new"); /* but never a changed key */
    strings_add_each(command, purpose == OPENSSH_TERMINAL ? "-tt" : "-T", "-e", "none", NULL);
    if (text_equal(route_setting(route, "serveraliveinterval"), "0"))
        adopt_option(command, xformat("ServerAliveInterval=%d", OPENSSH_ALIVE_INTERVAL));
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

/* Adds the program, set up so that it shows no prompt and sends no password. */
static void add_program(const struct route *route, const char *ssh, struct strings *command)
{
    /* An ssh that lists StdinNull (8.7) has SSH_ASKPASS_REQUIRE, and marks a host's prompts. */
    bool interactive =
        route_allows_keyboard_interactive(route) && route_setting(route, "stdinnull");
    const char *askpass = interactive ? askpass_program() : NULL;
    if (!askpass) {
        /* A ProxyCommand's own ssh is not in batch mode, and must not open a dialog. */
        strings_add_each(command, "env", "SSH_ASKPASS_REQUIRE=never", ssh, NULL);
        add_option(command, "BatchMode=yes");
        return;
    }
    strings_add_each(command, "env", "SSH_ASKPASS_REQUIRE=force", NULL);
    strings_adopt(command, xformat("SSH_ASKPASS=%s", askpass));
    strings_add(command, ssh);
    add_option(command, "PasswordAuthentication=no");
    add_option(command, "NumberOfPasswordPrompts=1");
}

/* A key that was unlocked with its passphrase reaches ssh through a private agent. */
static void choose_agent(const struct route *route, struct strings *command)
{
    bool needs_private_agent = route->agent.keys.count == 0;
    for (size_t i = 0; i < route->identity_count; i++)
        needs_private_agent =
            needs_private_agent ||
            (route->identities[i].unlocked && !route_in_agent(route, &route->identities[i]));
    char *private_agent = needs_private_agent ? keyring_agent(route->context.keyring) : NULL;
    if (private_agent || route->agent.silent)
        adopt_option(command, xformat("IdentityAgent=%s", text_or(private_agent, "none")));
    free(private_agent);
}

bool openssh_command_start(const struct route *route, enum openssh_purpose purpose,
                           const struct strings *options, struct strings *command,
                           struct attempt *attempt)
{
    const char *ssh = resolver_ssh(route->context.resolver);
    if (!ssh)
        return attempt_fail(attempt, FAULT_OTHER,
                            "this needs the ssh program; install openssh-client");
    const struct identity *locked = route_first_locked_key(route);
    if (route_needs_passphrase(route) && route->context.may_prompt && !locked->declined)
        return route_fail_locked_key(route, locked->path, attempt);
    add_program(route, ssh, command);
    if (options)
        strings_extend(command, options);
    add_overrides(route, purpose, command);
    choose_agent(route, command);
    return true;
}

void openssh_command_add_proxy(const struct strings *proxy, struct strings *command)
{
    char *words = strings_join_quoted(proxy);
    struct buffer option = {0};
    buffer_add(&option, "ProxyCommand=");
    for (const char *at = words; *at; at++)
        buffer_format(&option, *at == '%' ? "%%%c" : "%c", *at);
    adopt_option(command, buffer_detach(&option));
    /* A newer ssh hashes the jump host into %C, so it would look for a different socket. */
    add_option(command, "ControlPath=none");
    free(words);
}

void openssh_command_through_master(const char *ssh, const char *socket, struct strings *command)
{
    /* ProxyCommand=false keeps ssh from logging in by itself if the master is gone. */
    strings_add_each(command, ssh, "-F", "/dev/null", "-o", "ProxyCommand=false", "-S", socket,
                     NULL);
}
