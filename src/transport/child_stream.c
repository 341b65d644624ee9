#include "gpufind/transport/child_stream.h"

static void watch(const struct stream *stream, struct pollfd fds[STREAM_FDS])
{
    const struct child *child = stream->state;
    fds[0] = (struct pollfd){child->fd, stream->input.length > 0 ? POLLIN | POLLOUT : POLLIN};
    fds[1] = (struct pollfd){child->error_fd, POLLIN};
}

static bool pump(struct stream *stream, double max_wait, struct attempt *attempt)
{
    struct child *child = stream->state;
    if (child->fd >= 0 && !socket_send(child->fd, &stream->input))
        buffer_clear(&stream->input);
    struct pollfd fds[STREAM_FDS];
    watch(stream, fds);
    /* An error message may follow the end of the output, but is not worth a long wait. */
    bool draining = child->fd < 0;
    if (!attempt_poll(attempt, fds, COUNT_OF(fds), draining ? 0.1 : max_wait))
        return false;
    if (fds[0].revents && !socket_receive(child->fd, &stream->output))
        socket_close(&child->fd);
    if (fds[1].revents && !socket_receive(child->error_fd, &stream->errors))
        socket_close(&child->error_fd);
    stream->ended = child->fd < 0 && (child->error_fd < 0 || (draining && !fds[1].revents));
    return true;
}

static void close_child(struct stream *stream, bool abort)
{
    (void)abort;
    child_stop(stream->state);
    free(stream->state);
}

bool child_stream_open(struct stream *stream, const struct strings *command,
                       struct attempt *attempt)
{
    stream->state = xcalloc(1, sizeof(struct child));
    stream->pump = pump;
    stream->watch = watch;
    stream->close = close_child;
    return child_start(stream->state, command, attempt);
}
