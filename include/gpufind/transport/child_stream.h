/* A stream over a child process: a local shell, or the system's ssh. */
#ifndef GPUFIND_TRANSPORT_CHILD_STREAM_H
#define GPUFIND_TRANSPORT_CHILD_STREAM_H

#include "gpufind/transport/child.h"
#include "gpufind/transport/stream.h"

/* Starts `command`. The stream's `state` is then its struct child. */
bool child_stream_open(struct stream *stream, const struct strings *command,
                       struct attempt *attempt);

#endif
