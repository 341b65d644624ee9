#include "gpufind/transport/stream.h"

enum { ERRORS_KEPT = 8192 };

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
