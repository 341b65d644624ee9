#include "gpufind/transport/tunnel.h"

#include <errno.h>
#include <string.h>

#include "gpufind/base/regex.h"
#include "gpufind/transport/listener.h"
#include "gpufind/transport/openssh/bastion.h"

static const double SETTINGS_TIMEOUT = 5;

bool tunnel_may_lead_back(const struct tunnel_target *target)
{
    if (destination_is_local(target->destination))
        return true;
    struct route route;
    struct attempt attempt;
    attempt_begin(&attempt, SETTINGS_TIMEOUT, -1);
    /* The name of a host behind a proxy may be unknown here, and slow to look up. */
    bool is_own = transport_resolve(target->transport, target->destination, &route, &attempt) &&
                  listener_is_own_address(text_or(route_setting(&route, "hostname"), "?"),
                                          !route_setting(&route, "proxyjump") &&
                                              !route_setting(&route, "proxycommand"));
    route_free(&route);
    return is_own;
}

static void log_out(struct tunnel *tunnel)
{
    stream_close(&tunnel->master, true);
    alloc_replace(&tunnel->socket, NULL);
}

static bool log_in(struct tunnel *tunnel, struct attempt *attempt)
{
    if (tunnel->master.state ? child_is_running(tunnel->master.state)
                             : tunnel->socket && socket_is_listening(tunnel->socket))
        return true;
    log_out(tunnel);
    struct transport *transport = tunnel->target.transport;
    struct route route;
    bool open = transport_resolve(transport, tunnel->target.destination, &route, attempt);
    attempt_start_clock(attempt);
    open = open && bastions_share_login(transport->bastions, &route, &tunnel->socket,
                                        &tunnel->master, attempt);
    if (open)
        alloc_replace(&tunnel->ssh, xstrdup(resolver_ssh(route.context.resolver)));
    else
        log_out(tunnel);
    route_free(&route);
    return open;
}

static bool find_node(struct tunnel *tunnel, struct attempt *attempt)
{
    static struct pattern answer = {.source = "(?m)^node (\\w[\\w.:-]*)$"};
    struct strings command = {0};
    if (tunnel->socket) {
        openssh_command_through_master(tunnel->ssh, tunnel->socket, &command);
        strings_add_each(&command, "-T", "host", STREAM_COMMAND, NULL);
    } else {
        strings_add_each(&command, "/bin/sh", "-s", NULL);
    }
    struct buffer output = {0};
    struct buffer errors = {0};
    struct match match;
    attempt_start_clock(attempt);
    bool ran = child_run(&command, tunnel->target.node_script, &output, &errors, attempt) >= 0;
    if (pattern_match(&answer, output.data, &match))
        tunnel->node = match_text(&match, 1);
    else if (ran)
        attempt_fail(attempt, FAULT_OTHER, "the job's node is not known yet");
    buffer_clear(&output);
    buffer_clear(&errors);
    strings_free(&command);
    return tunnel->node != NULL;
}

bool tunnel_open(struct tunnel *tunnel, struct attempt *attempt)
{
    return (destination_is_local(tunnel->target.destination) || log_in(tunnel, attempt)) &&
           (!tunnel->target.node_script || tunnel->node || find_node(tunnel, attempt));
}

const char *tunnel_address(const struct tunnel *tunnel)
{
    return text_or(tunnel->node, "localhost");
}

bool tunnel_join(const struct tunnel *tunnel, long port, int fd, struct child *child,
                 struct attempt *attempt)
{
    struct strings command = {0};
    openssh_command_through_master(tunnel->ssh, tunnel->socket, &command);
    strings_adopt(&command, xformat("-W[%s]:%ld", tunnel_address(tunnel), port));
    strings_add(&command, "host");
    int errors[2];
    bool started =
        socket_pair(errors) && child_start_on(child, &command, (int[]){fd, fd, errors[1]}, false);
    if (started) {
        child->error_fd = errors[0];
    } else {
        attempt_fail(attempt, FAULT_OTHER, "cannot start ssh: %s", strerror(errno));
        socket_close(&errors[0]);
    }
    socket_close(&errors[1]);
    strings_free(&command);
    return started;
}

void tunnel_close(struct tunnel *tunnel)
{
    log_out(tunnel);
    alloc_replace(&tunnel->ssh, NULL);
    alloc_replace(&tunnel->node, NULL);
}
