/* A stream carried by libssh. */
#ifndef GPUFIND_TRANSPORT_LIBSSH_STREAM_H
#define GPUFIND_TRANSPORT_LIBSSH_STREAM_H

#include "gpufind/transport/route.h"
#include "gpufind/transport/stream.h"

/* `retry_with_ssh` is set where libssh alone is at fault and no login was tried. */
bool libssh_open(struct stream *stream, struct route *route, bool *retry_with_ssh,
                 struct attempt *attempt);

#endif
