#include "gpufind/transport/openssh/bastion.h"

#include <string.h>

#include "gpufind/base/clock.h"
#include "gpufind/base/text.h"
#include "gpufind/transport/child_stream.h"
#include "gpufind/transport/openssh/log.h"
#include "gpufind/transport/penalty.h"

enum { MAX_HOPS = 8 };

static const double RETRY_DELAY = 1;

struct bastion {
    char *name;
    bool opening; /* a thread is logging in; only that thread may use the members below */
    char *socket;
    struct stream master; /* unused where `socket` belongs to the user's own ControlMaster */
    struct trace failure;
    double failed_at, failed_timeout;
};

struct bastions {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct bastion **all;
    size_t count;
};

static bool start_master(struct bastions *bastions, struct route *route, char **socket,
                         struct stream *master, struct attempt *attempt)
{
    if (!child_folder())
        return attempt_fail(attempt, FAULT_OTHER,
                            "cannot make a folder for its socket; set TMPDIR");
    *socket = xformat("%s/%s", child_folder(), text_random().text);
    struct strings options = {0};
    struct strings command = {0};
    strings_add_each(&options, "-N", "-S", *socket, "-o", "ServerAliveInterval=5", "-o",
                     "ServerAliveCountMax=3", NULL);
    bool open =
        penalty_allows_login(route, attempt) &&
        bastions_ssh_command(bastions, route, OPENSSH_MASTER, &options, &command, attempt) &&
        child_stream_open(master, &command, attempt) &&
        openssh_log_await_login(route, master, attempt);
    penalty_record_login(route, &attempt->trace);
    if (open) /* nobody reads the master's log from now on, and a full pipe would block it */
        socket_close(&((struct child *)master->state)->error_fd);
    strings_free(&command);
    strings_free(&options);
    return open;
}

bool bastions_share_login(struct bastions *bastions, struct route *route, char **socket,
                          struct stream *master, struct attempt *attempt)
{
    if (!route_prepare_login(route, attempt))
        return false;
    if (route->has_master)
        *socket = xstrdup(route_setting(route, "controlpath"));
    return route->has_master || start_master(bastions, route, socket, master, attempt);
}

static void close_bastion(struct bastion *bastion)
{
    stream_close(&bastion->master, true);
    alloc_replace(&bastion->socket, NULL);
}

static void open_bastion(struct bastions *bastions, struct bastion *bastion,
                         const struct route *behind, struct attempt *attempt)
{
    close_bastion(bastion);
    enum step step = attempt->trace.step;
    struct route route;
    bool open = route_resolve_bastion(&route, behind, attempt) &&
                bastions_share_login(bastions, &route, &bastion->socket, &bastion->master, attempt);
    if (open) {
        attempt_step(attempt, step);
    } else {
        close_bastion(bastion);
        error_prefix(&attempt->trace.error, "bastion %s", strrchr(route.login_command, ' ') + 1);
    }
    bastion->failure = attempt->trace;
    bastion->failed_at = clock_now();
    bastion->failed_timeout = attempt->timeout;
    route_free(&route);
}

static bool needs_opening(const struct bastion *bastion, double timeout)
{
    enum fault fault = bastion->failure.fault;
    if (fault == FAULT_AUTH || fault == FAULT_LOCKED_KEY || fault == FAULT_HOST_KEY)
        return false;
    if (fault != FAULT_NONE)
        return clock_now() - bastion->failed_at > RETRY_DELAY ||
               (fault == FAULT_TIMEOUT && timeout > bastion->failed_timeout);
    if (bastion->master.state)
        return !child_is_running(bastion->master.state);
    return !bastion->socket || !socket_is_listening(bastion->socket);
}

static struct bastion *find_or_add(struct bastions *bastions, const struct route *route)
{
    char *name = strings_join_quoted(&route->bastion.arguments);
    for (size_t i = 0; i < bastions->count; i++) {
        if (text_equal(bastions->all[i]->name, name)) {
            free(name);
            return bastions->all[i];
        }
    }
    struct bastion *bastion = xcalloc(1, sizeof *bastion);
    bastion->name = name;
    *APPEND(bastions->all, bastions->count) = bastion;
    return bastion;
}

/* A copy of the ControlPath for the route's bastion, after any login needed; NULL on failure. */
static char *control_socket(struct bastions *bastions, const struct route *route,
                            struct attempt *attempt)
{
    pthread_mutex_lock(&bastions->lock);
    struct bastion *bastion = find_or_add(bastions, route);
    bool in_time = true;
    while (in_time && bastion->opening)
        in_time = attempt_wait(attempt, &bastions->changed, &bastions->lock);
    if (in_time && needs_opening(bastion, attempt->timeout)) {
        bastion->opening = true;
        pthread_mutex_unlock(&bastions->lock);
        open_bastion(bastions, bastion, route, attempt);
        pthread_mutex_lock(&bastions->lock);
        bastion->opening = false;
        pthread_cond_broadcast(&bastions->changed);
    }
    char *socket = in_time ? xstrdup(bastion->socket) : NULL;
    if (!in_time)
        error_prefix(&attempt->trace.error, "bastion %s",
                     strrchr(route->bastion.login_command, ' ') + 1);
    else if (!socket)
        attempt_fail(attempt, bastion->failure.fault, "%s", bastion->failure.error.text);
    pthread_mutex_unlock(&bastions->lock);
    return socket;
}

bool bastions_tunnel_command(struct bastions *bastions, const struct route *route,
                             struct strings *command, struct attempt *attempt)
{
    if (route->depth >= MAX_HOPS)
        return attempt_fail(attempt, FAULT_OTHER, "the bastions form a loop; check ProxyJump");
    attempt_step(attempt, STEP_TCP);
    char *socket = control_socket(bastions, route, attempt);
    if (!socket)
        return false;
    openssh_command_through_master(resolver_ssh(route->context.resolver), socket, command);
    strings_add(command, "-W");
    strings_adopt(command, xformat("[%s]:%s", route_setting(route, "hostname"),
                                   route_setting(route, "port")));
    strings_add(command, "bastion");
    free(socket);
    return true;
}

bool bastions_ssh_command(struct bastions *bastions, const struct route *route,
                          enum openssh_purpose purpose, const struct strings *options,
                          struct strings *command, struct attempt *attempt)
{
    if (!openssh_command_start(route, purpose, options, command, attempt))
        return false;
    if (route_has_bastion(route)) {
        struct strings tunnel = {0};
        if (!bastions_tunnel_command(bastions, route, &tunnel, attempt))
            return false;
        openssh_command_add_proxy(&tunnel, command);
        strings_free(&tunnel);
    }
    strings_extend(command, &route->arguments);
    return true;
}

void bastions_disconnect(struct bastions *bastions)
{
    pthread_mutex_lock(&bastions->lock);
    for (size_t i = 0; i < bastions->count; i++)
        if (!bastions->all[i]->opening)
            close_bastion(bastions->all[i]);
    pthread_mutex_unlock(&bastions->lock);
}

void bastions_clear_failures(struct bastions *bastions)
{
    pthread_mutex_lock(&bastions->lock);
    for (size_t i = 0; i < bastions->count; i++)
        if (!bastions->all[i]->opening)
            bastions->all[i]->failure.fault = FAULT_NONE;
    pthread_mutex_unlock(&bastions->lock);
}

struct bastions *bastions_new(void)
{
    struct bastions *bastions = xcalloc(1, sizeof *bastions);
    pthread_mutex_init(&bastions->lock, NULL);
    pthread_cond_init(&bastions->changed, NULL);
    return bastions;
}

void bastions_free(struct bastions *bastions)
{
    for (size_t i = 0; i < bastions->count; i++) {
        close_bastion(bastions->all[i]);
        free(bastions->all[i]->name);
        free(bastions->all[i]);
    }
    free(bastions->all);
    pthread_cond_destroy(&bastions->changed);
    pthread_mutex_destroy(&bastions->lock);
    free(bastions);
}
