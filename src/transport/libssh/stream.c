#include "gpufind/transport/libssh/stream.h"

#include <libssh/callbacks.h>
#include <string.h>
#include <sys/socket.h>

#include "gpufind/base/text.h"
#include "gpufind/transport/child.h"
#include "gpufind/transport/libssh/auth.h"
#include "gpufind/transport/libssh/login.h"

struct connection {
    ssh_session session;
    ssh_channel channel;
    struct ssh_channel_callbacks_struct callbacks;
    struct child tunnel; /* the ssh -W process, where the host is behind a bastion */
};

static int receive(ssh_session session, ssh_channel channel, void *data, uint32_t length,
                   int is_error, void *context)
{
    (void)session, (void)channel;
    struct stream *stream = context;
    buffer_add_bytes(is_error ? &stream->errors : &stream->output, data, length);
    return (int)length;
}

static void exchange(struct stream *stream)
{
    struct connection *connection = stream->state;
    int state = ssh_channel_poll(connection->channel, 0);
    uint32_t room = ssh_channel_window_size(connection->channel);
    if (state >= 0 && stream->input.length > 0 && room > 0) {
        state = ssh_channel_write(connection->channel, stream->input.data,
                                  (uint32_t)MIN(stream->input.length, room));
        buffer_drop_front(&stream->input, (size_t)MAX(state, 0));
    }
    stream->ended = state == SSH_ERROR || state == SSH_EOF ||
                    ssh_channel_is_closed(connection->channel) ||
                    libssh_is_closed(connection->session);
}

static bool pump(struct stream *stream, double max_wait, struct attempt *attempt)
{
    struct connection *connection = stream->state;
    size_t before = stream->output.length;
    if (stream->input.length > 0)
        exchange(stream);
    if (stream->ended || stream->output.length > before)
        return true;
    if (!libssh_wait(connection->session, max_wait, attempt))
        return false;
    exchange(stream);
    return true;
}

static void watch(const struct stream *stream, struct pollfd fds[STREAM_FDS])
{
    const struct connection *connection = stream->state;
    bool writing = (ssh_get_status(connection->session) & SSH_WRITE_PENDING) ||
                   (stream->input.length > 0 && ssh_channel_window_size(connection->channel) > 0);
    fds[0] = (struct pollfd){ssh_get_fd(connection->session), writing ? POLLIN | POLLOUT : POLLIN};
}

static void close_connection(struct stream *stream, bool abort)
{
    struct connection *connection = stream->state;
    /*
     * The shell kills its scripts when its input ends. The signal also stops a login that is still
     * running its start-up files. OpenSSH signals the whole process group. Dropbear signals only
     * the shell, which must therefore live to kill its scripts.
     */
    if (abort && connection->channel && !libssh_is_closed(connection->session)) {
        bool is_openssh = ssh_get_openssh_version(connection->session) > 0;
        ssh_channel_request_send_signal(connection->channel, is_openssh ? "KILL" : "TERM");
        ssh_blocking_flush(connection->session, 1);
    }
    ssh_free(connection->session); /* also frees the channel and closes the socket */
    child_stop(&connection->tunnel);
    free(connection);
}

static int open_socket(struct stream *stream, const struct route *route, struct bastions *bastions,
                       struct attempt *attempt)
{
    if (!route_has_bastion(route)) {
        const char *family = route_setting(route, "addressfamily");
        int only = text_equal(family, "inet6") ? AF_INET6 : AF_UNSPEC;
        return socket_connect_tcp(route_setting(route, "hostname"), route_setting(route, "port"),
                                  text_equal(family, "inet") ? AF_INET : only, stream->address,
                                  attempt);
    }
    struct child *tunnel = &((struct connection *)stream->state)->tunnel;
    struct strings command = {0};
    bool open = bastions_tunnel_command(bastions, route, &command, attempt) &&
                child_start(tunnel, &command, attempt);
    strings_free(&command);
    /* The host's greeting shows that the bastion got through. */
    struct pollfd greeting = {.fd = tunnel->fd, .events = POLLIN};
    while (open && !greeting.revents)
        open = attempt_poll(attempt, &greeting, 1, 0);
    if (open && recv(tunnel->fd, &(char){0}, 1, MSG_PEEK) <= 0)
        open = attempt_fail(attempt, FAULT_UNREACHABLE, "the bastion cannot reach it");
    if (!open)
        return -1;
    int fd = tunnel->fd;
    tunnel->fd = -1;
    socket_close(&tunnel->error_fd);
    return fd;
}

static bool start_shell(struct stream *stream, struct attempt *attempt)
{
    struct connection *connection = stream->state;
    attempt_step(attempt, STEP_COMMAND);
    ssh_channel channel = ssh_channel_new(connection->session);
    int result = channel ? SSH_AGAIN : SSH_ERROR;
    while (channel && (result = ssh_channel_open_session(channel)) == SSH_AGAIN)
        if (!libssh_wait(connection->session, 0, attempt))
            return false;
    if (result == SSH_OK) {
        connection->channel = channel;
        connection->callbacks = (struct ssh_channel_callbacks_struct){
            .userdata = stream, .channel_data_function = receive};
        ssh_callbacks_init(&connection->callbacks);
        ssh_set_channel_callbacks(channel, &connection->callbacks);
        while ((result = ssh_channel_request_exec(channel, STREAM_COMMAND)) == SSH_AGAIN)
            if (!libssh_wait(connection->session, 0, attempt))
                return false;
    }
    return result == SSH_OK ||
           attempt_fail(attempt, FAULT_OTHER, "the host would not run a command: %.200s",
                        ssh_get_error(connection->session));
}

bool libssh_stream_open(struct stream *stream, struct route *route, struct bastions *bastions,
                        struct attempt *attempt)
{
    struct connection *connection = xcalloc(1, sizeof *connection);
    connection->session = alloc_check(ssh_new());
    connection->tunnel = CHILD_NONE;
    stream->state = connection;
    stream->pump = pump;
    stream->watch = watch;
    stream->close = close_connection;
    route_find_host_keys(route);
    int fd = libssh_configure(connection->session, route, attempt)
                 ? open_socket(stream, route, bastions, attempt)
                 : -1;
    if (fd < 0)
        return false;
    ssh_options_set(connection->session, SSH_OPTIONS_FD, &fd);
    return libssh_handshake(connection->session, route, attempt) &&
           libssh_authenticate(connection->session, route, attempt) && start_shell(stream, attempt);
}
