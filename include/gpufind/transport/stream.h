/* A running `sh -s`, local or remote, behind the same interface for libssh and child processes. */
#ifndef GPUFIND_TRANSPORT_STREAM_H
#define GPUFIND_TRANSPORT_STREAM_H

#include "gpufind/base/buffer.h"
#include "gpufind/transport/socket.h"

enum { STREAM_FDS = 2 };

struct stream {
    struct buffer input;  /* still to be sent */
    struct buffer output; /* received, not yet consumed */
    struct buffer errors; /* the end of the shell's standard error */
    char address[SOCKET_ADDRESS_SIZE];
    bool ended;

    /*
     * Sends and receives what is ready. Waits up to `max_wait` seconds, or until the deadline if
     * `max_wait` is zero.
     */
    bool (*pump)(struct stream *stream, double max_wait, struct attempt *attempt);
    /* Sets those of `fds` for which pump would wait. */
    void (*watch)(const struct stream *stream, struct pollfd fds[STREAM_FDS]);
    /* With `abort` the remote side is told to kill what still runs. */
    void (*close)(struct stream *stream, bool abort);
    void *state; /* belongs to the implementation of these functions */
};

#define STREAM_COMMAND "exec sh -s"

/* For a caller that does its own waiting. Unless the stream is `wanted`, poll ignores `fds`. */
void stream_watch(const struct stream *stream, bool wanted, struct pollfd fds[STREAM_FDS]);
/* Sends and receives what is ready, without waiting. A failure ends the stream. */
void stream_exchange(struct stream *stream);
void stream_close(struct stream *stream, bool abort);
/* Keeps `errors` from growing without bound. */
void stream_trim_errors(struct buffer *errors);

#endif
