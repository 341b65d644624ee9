/* A stream over a libssh connection. */
#ifndef GPUFIND_TRANSPORT_LIBSSH_STREAM_H
#define GPUFIND_TRANSPORT_LIBSSH_STREAM_H

#include "gpufind/transport/openssh/bastion.h"
#include "gpufind/transport/route.h"
#include "gpufind/transport/stream.h"

/* Connects, logs in and starts the shell. The stream needs stream_close, even after a failure. */
bool libssh_stream_open(struct stream *stream, struct route *route, struct bastions *bastions,
                        struct attempt *attempt);

#endif
