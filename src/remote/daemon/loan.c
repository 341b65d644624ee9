#include "gpufind/remote/daemon/loan.h"

#include <math.h>
#include <stdio.h>

#include "gpufind/base/clock.h"
#include "gpufind/transport/wire.h"

extern const char embedded_loan_check_sh[];

enum { MAX_UNSENT = 256 << 10 };

static const double ANSWER_TIMEOUT = 1;

/* The state of a stream whose shell is the daemon's. */
struct borrowed {
    int fd;
    struct buffer unsent, received;
};

static void send_input(struct stream *stream)
{
    struct borrowed *borrowed = stream->state;
    if (stream->input.length > 0)
        wire_add_string(&borrowed->unsent, stream->input.data, stream->input.length);
    buffer_clear(&stream->input);
    if (!socket_send(borrowed->fd, &borrowed->unsent))
        buffer_clear(&borrowed->unsent);
}

static void watch(const struct stream *stream, struct pollfd fds[STREAM_FDS])
{
    const struct borrowed *borrowed = stream->state;
    bool writing = stream->input.length + borrowed->unsent.length > 0;
    fds[0] = (struct pollfd){borrowed->fd, writing ? POLLIN | POLLOUT : POLLIN};
}

static bool pump(struct stream *stream, double max_wait, struct attempt *attempt)
{
    struct borrowed *borrowed = stream->state;
    struct pollfd fds[STREAM_FDS];
    send_input(stream);
    watch(stream, fds);
    if (!attempt_poll(attempt, fds, 1, max_wait))
        return false;
    stream->ended = !socket_receive(borrowed->fd, &borrowed->received);
    for (;;) {
        struct wire rest = wire_of(&borrowed->received);
        struct wire output;
        struct wire errors;
        if (!wire_read_string(&rest, &output) || !wire_read_string(&rest, &errors))
            return true;
        buffer_add_bytes(&stream->output, output.at, output.left);
        buffer_add_bytes(&stream->errors, errors.at, errors.left);
        buffer_drop_front(&borrowed->received, borrowed->received.length - rest.left);
    }
}

static void close_borrowed(struct stream *stream, bool abort)
{
    struct borrowed *borrowed = stream->state;
    if (!abort) {
        send_input(stream);
        wire_add_string(&borrowed->unsent, "", 0);
        socket_send(borrowed->fd, &borrowed->unsent);
    }
    socket_close(&borrowed->fd);
    buffer_clear(&borrowed->unsent);
    buffer_clear(&borrowed->received);
    free(borrowed);
}

/* The daemon's answer; NULL if it has hung up or is silent. */
static json_t *ask(struct borrowed *borrowed, const char *path, int cancel_fd)
{
    struct attempt attempt;
    attempt_begin(&attempt, ANSWER_TIMEOUT, cancel_fd);
    attempt_start_clock(&attempt);
    borrowed->fd = socket_connect_local(path, &attempt);
    json_t *answer = NULL;
    while (!answer && borrowed->fd >= 0 && socket_send(borrowed->fd, &borrowed->unsent)) {
        struct pollfd fd = {borrowed->fd, borrowed->unsent.length > 0 ? POLLOUT : POLLIN};
        if (!attempt_poll(&attempt, &fd, 1, 0) ||
            !socket_receive(borrowed->fd, &borrowed->received))
            break;
        answer = message_next(&borrowed->received);
    }
    return answer;
}

void loan_borrow(const struct delegation *delegation, struct connection *connection,
                 struct attempt *attempt)
{
    struct borrowed *borrowed = xcalloc(1, sizeof *borrowed);
    struct stream stream = {
        .pump = pump, .watch = watch, .close = close_borrowed, .state = borrowed};
    message_add(&borrowed->unsent, message_of_request(connection, delegation->call, true));
    json_t *answer = ask(borrowed, delegation->path, attempt->cancel_fd);
    struct loan_terms terms;
    if (message_read_terms(answer, &terms)) {
        snprintf(stream.address, sizeof stream.address, "%s", terms.address);
        char *check = xformat("%scheck_login %.0f\n", embedded_loan_check_sh, ceil(terms.age));
        link_adopt(connection->link, stream, terms.carrier, check, attempt);
        free(check);
    } else {
        stream_close(&stream, true);
    }
    json_decref(answer);
}

/* A client that does not read holds the host up, but what it sends still goes through. */
static bool uses_connection(const struct stream *stream, const struct buffer *unsent)
{
    return unsent->length < MAX_UNSENT || stream->input.length > 0;
}

void loan_watch(struct link *link, const struct buffer *unsent, struct pollfd fds[STREAM_FDS])
{
    stream_watch(link_stream(link), uses_connection(link_stream(link), unsent), fds);
}

enum loan_state loan_step(struct link *link, struct buffer *received, struct buffer *unsent)
{
    struct stream *stream = link_stream(link);
    bool returned = false;
    struct wire rest = wire_of(received);
    for (struct wire input; wire_read_string(&rest, &input);) {
        buffer_add_bytes(&stream->input, input.at, input.left);
        returned = input.left == 0;
    }
    buffer_drop_front(received, received->length - rest.left);
    if (uses_connection(stream, unsent))
        stream_exchange(stream);
    if (stream->output.length + stream->errors.length > 0) {
        wire_add_string(unsent, buffer_text(&stream->output), stream->output.length);
        wire_add_string(unsent, buffer_text(&stream->errors), stream->errors.length);
        buffer_clear(&stream->output);
        buffer_clear(&stream->errors);
    }
    if (stream->ended)
        return LOAN_BROKEN;
    return returned ? LOAN_RETURNED : LOAN_GOES_ON;
}
