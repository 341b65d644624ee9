#include "gpufind/transport/stream.h"

#include <float.h>
#include <math.h>

enum { ERRORS_KEPT = 8192 };

void stream_watch(const struct stream *stream, bool wanted, struct pollfd fds[STREAM_FDS])
{
    for (size_t i = 0; i < STREAM_FDS; i++)
        fds[i] = (struct pollfd){.fd = -1};
    if (wanted)
        stream->watch(stream, fds);
}

void stream_exchange(struct stream *stream)
{
    struct attempt attempt;
    attempt_begin(&attempt, INFINITY, -1);
    attempt_start_clock(&attempt);
    if (!stream->pump(stream, DBL_MIN, &attempt))
        stream->ended = true;
}

void stream_close(struct stream *stream, bool abort)
{
    if (stream->close)
        stream->close(stream, abort);
    buffer_clear(&stream->input);
    buffer_clear(&stream->output);
    buffer_clear(&stream->errors);
    *stream = (struct stream){0};
}

void stream_trim_errors(struct buffer *errors)
{
    if (errors->length > ERRORS_KEPT)
        buffer_drop_front(errors, errors->length - ERRORS_KEPT / 2);
}
