/* A stream carried by libssh. */
#ifndef GPUFIND_TRANSPORT_LIBSSH_STREAM_H
#define GPUFIND_TRANSPORT_LIBSSH_STREAM_H

#include "gpufind/transport/route.h"
#include "gpufind/transport/stream.h"

bool libssh_open(struct stream *stream, struct route *route, struct attempt *attempt);

#endif
