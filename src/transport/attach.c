#include "gpufind/transport/attach.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "gpufind/base/clock.h"
#include "gpufind/base/text.h"
#include "gpufind/transport/openssh/bastion.h"
#include "gpufind/transport/openssh/command.h"
#include "gpufind/transport/penalty.h"
#include "gpufind/transport/settings/resolver.h"
#include "gpufind/transport/settings/ssh_environment.h"
#include "gpufind/transport/settings/ssh_settings.h"

bool attach_login(struct transport *transport, const struct destination *destination,
                  struct child *child)
{
    struct strings command = {0};
    bool local = destination_is_local(destination);
    strings_add(&command, local ? text_or(getenv("SHELL"), "/bin/sh") : "ssh");
    if (!local)
        resolver_add_destination(transport->resolver, destination, &command);
    bool started =
        child_start_on(child, &command, (int[]){STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}, true);
    strings_free(&command);
    return started;
}

bool attach_ssh_command(struct transport *transport, const struct destination *destination,
                        bool with_terminal, struct strings *words, struct error *error)
{
    const double bastion_timeout = 15;
    struct route route;
    struct attempt attempt;
    attempt_begin(&attempt, bastion_timeout, -1);
    bool ready = transport_resolve(transport, destination, &route, &attempt);
    attempt_start_clock(&attempt);
    ready =
        ready && route_prepare_login(&route, &attempt) && penalty_allows_login(&route, &attempt) &&
        bastions_ssh_command(transport->bastions, &route,
                             with_terminal ? OPENSSH_TERMINAL : OPENSSH_JOB, NULL, words, &attempt);
    route_free(&route);
    *error = attempt.trace.error;
    return ready;
}

static bool asks_for_forwarding(const struct route *route)
{
    static const char *const keywords[] = {"forwardagent", "localforward", "remoteforward",
                                           "dynamicforward", "tunnel"};
    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        if (ssh_setting_is_on(&route->settings, keywords[i]))
            return true;
    return ssh_setting_is_on(&route->settings, "forwardx11") && text_or(getenv("DISPLAY"), NULL);
}

bool attach_channel_settings(struct transport *transport, const struct destination *destination,
                             struct channel_settings *settings)
{
    if (destination_is_local(destination))
        return false;
    struct route route;
    struct attempt attempt;
    attempt_begin(&attempt, 0, -1);
    bool suits =
        transport_resolve(transport, destination, &route, &attempt) && !asks_for_forwarding(&route);
    if (suits)
        ssh_environment_cosmetic(&route.settings, &settings->variables);
    long interval =
        units_leading_number(text_or(route_setting(&route, "serveraliveinterval"), "0"));
    long count = units_leading_number(text_or(route_setting(&route, "serveralivecountmax"), "3"));
    settings->ping_interval = interval > 0 ? (double)interval : OPENSSH_ALIVE_INTERVAL;
    settings->max_pings = MAX(count, 1);
    route_free(&route);
    return suits;
}

bool attach_command(struct transport *transport, const struct destination *destination,
                    const char *command, bool with_terminal, const int fds[3], struct child *child,
                    struct error *error)
{
    struct strings words = {0};
    bool local = destination_is_local(destination);
    if (local)
        strings_add_each(&words, "/bin/sh", "-c", NULL);
    bool started =
        local || attach_ssh_command(transport, destination, with_terminal, &words, error);
    strings_add(&words, command);
    if (started && !child_start_on(child, &words, fds, with_terminal))
        started = error_set(error, "cannot start ssh: %s", strerror(errno));
    if (started && with_terminal)
        child_end_with_us(child);
    strings_free(&words);
    return started;
}

void attach_hang_up(struct child *child)
{
    if (child->pid > 0)
        kill(child->pid, SIGTERM);
    for (double deadline = clock_now() + 1; child_is_running(child) && clock_now() < deadline;)
        poll(NULL, 0, 5);
    child_stop(child);
}
