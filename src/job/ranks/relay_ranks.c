#include "gpufind/job/ranks/relay_ranks.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "gpufind/base/clock.h"
#include "gpufind/base/file.h"
#include "gpufind/base/interrupt.h"
#include "gpufind/base/prefix.h"
#include "gpufind/job/attach/attachment.h"
#include "gpufind/transport/attach.h"
#include "gpufind/transport/socket.h"

/* A wrapper follows TERM with KILL after ten seconds, and an on-end command has a minute. */
static const double STOP_TIMEOUT = 80;

struct peer {
    struct attachment attachment;
    int error_fd;                 /* ssh's standard error */
    struct buffer output, errors; /* their unfinished lines */
    bool told_to_stop, ended;
};

struct relay {
    struct session *session;
    struct peer *peers;
    size_t count;
    struct relay_result result;
    double give_up_at; /* on ranks that were told to stop */
    int interrupts;
};

static bool write_lines(int fd, struct buffer *raw, size_t rank, bool has_ended)
{
    struct buffer marked = {0};
    prefix_lines(raw, units_label("%zu: ", rank).text, has_ended, &marked);
    bool written = file_write_all(fd, marked.data, marked.length);
    buffer_clear(&marked);
    return written;
}

/* A rank that the signal does not reach is hung up on, which its wrapper takes for one. */
static void signal_peer(struct peer *peer, const char *signal)
{
    if (peer->ended || attachment_signal(&peer->attachment, signal))
        return;
    attach_hang_up(&peer->attachment.ssh);
    peer->ended = true;
}

/* A rank that is still connecting is told once it has greeted, so that its end is awaited. */
static void stop_peers(struct relay *relay)
{
    for (struct peer *peer = relay->peers; peer < relay->peers + relay->count; peer++) {
        if (peer->attachment.greeted && !peer->told_to_stop)
            signal_peer(peer, "TERM");
        peer->told_to_stop = peer->attachment.greeted;
    }
}

static void fail(struct relay *relay, int status)
{
    if (relay->result.status != 0)
        return;
    relay->result.status = status;
    relay->give_up_at = clock_now() + STOP_TIMEOUT;
}

static void pass_errors(struct peer *peer, size_t rank)
{
    if (peer->error_fd >= 0 && !socket_receive(peer->error_fd, &peer->errors))
        socket_close(&peer->error_fd);
    write_lines(STDERR_FILENO, &peer->errors, rank, peer->ended);
}

static void step_peer(struct relay *relay, size_t rank, double start_deadline)
{
    struct peer *peer = &relay->peers[rank];
    struct attachment *attachment = &peer->attachment;
    bool open = attachment_receive(attachment, &peer->output) &&
                (attachment->greeted || clock_now() < start_deadline);
    open = write_lines(STDOUT_FILENO, &peer->output, rank, !open) && open;
    pass_errors(peer, rank);
    if (open)
        return;
    socket_close(&attachment->fd);
    /* ssh may still have the last of the errors to write, and would block on a full socket. */
    while (attachment->greeted && peer->error_fd >= 0 && child_is_running(&attachment->ssh)) {
        poll(&(struct pollfd){peer->error_fd, POLLIN, 0}, 1, 50);
        pass_errors(peer, rank);
    }
    peer->ended = true;
    pass_errors(peer, rank);
    int status = attachment->greeted ? child_wait(&attachment->ssh) : -1;
    if (status != 0 && relay->result.status == 0 && !attachment->greeted)
        attachment_explain(attachment, &relay->result.error);
    else if (status != 0 && relay->result.status == 0 && relay->interrupts == 0)
        error_set(&relay->result.error, "rank %zu on %s ended with %d, so the job was stopped",
                  rank, attachment->host, status);
    if (status != 0)
        fail(relay, status);
}

/* Sleeps until a rank has output, or for a moment. False once all have ended. */
static bool await_output(const struct relay *relay)
{
    struct pollfd *fds = xcalloc(2 * relay->count, sizeof *fds);
    size_t count = 0;
    for (const struct peer *peer = relay->peers; peer < relay->peers + relay->count; peer++) {
        if (peer->ended)
            continue;
        fds[count++] = (struct pollfd){peer->attachment.fd, POLLIN, 0};
        fds[count++] = (struct pollfd){peer->error_fd, POLLIN, 0};
    }
    if (count > 0)
        session_wait(relay->session, (struct wakeup){clock_now() + 0.25, fds, .fd_count = count});
    free(fds);
    return count > 0;
}

static void follow(struct relay *relay)
{
    double start_deadline = clock_now() + ATTACHMENT_START_SECONDS;
    int first_signal = 0;
    while (await_output(relay) && clock_now() < relay->give_up_at) {
        for (size_t i = 0; i < relay->count; i++)
            if (!relay->peers[i].ended)
                step_peer(relay, i, start_deadline);
        if (relay->result.status != 0)
            stop_peers(relay);
        int number = interrupt_consume();
        first_signal = first_signal ? first_signal : number;
        relay->interrupts += number != 0;
        for (size_t i = 0; number && i < relay->count; i++)
            signal_peer(&relay->peers[i], attachment_signal_for(number, relay->interrupts));
    }
    /* A rank that was hung up on has told no status. */
    for (size_t i = 0; first_signal && relay->result.status == 0 && i < relay->count; i++)
        if (relay->peers[i].attachment.fd >= 0)
            relay->result.status = interrupt_status(first_signal);
}

static bool connect_peer(struct peer *peer, struct error *error)
{
    int ends[2];
    if (!socket_pair(ends))
        return error_set(error, "cannot make a socket: %s", strerror(errno));
    bool connected = attachment_connect(&peer->attachment, -1, ends[1], error);
    socket_close(&ends[1]);
    peer->error_fd = ends[0];
    return connected;
}

static bool connect_all(struct relay *relay, const struct ranks *ranks)
{
    for (size_t i = 0; i < ranks->count; i++)
        relay->peers[i] =
            (struct peer){attachment_of(relay->session, &ranks->items[i]), .error_fd = -1};
    bool ready = true;
    for (size_t i = 0; ready && i < ranks->count; i++)
        ready = connect_peer(&relay->peers[i], &relay->result.error);
    return ready;
}

struct relay_result relay_ranks_run(struct session *session, const struct ranks *ranks)
{
    struct relay relay = {session, xcalloc(ranks->count, sizeof *relay.peers), ranks->count,
                          .give_up_at = INFINITY};
    if (connect_all(&relay, ranks))
        follow(&relay);
    else
        relay.result.status = -1;
    relay.result.started = true;
    for (struct peer *peer = relay.peers; peer < relay.peers + relay.count; peer++) {
        relay.result.started = relay.result.started && peer->attachment.greeted;
        attachment_close(&peer->attachment);
        socket_close(&peer->error_fd);
        buffer_clear(&peer->output);
        buffer_clear(&peer->errors);
    }
    free(relay.peers);
    return relay.result;
}
