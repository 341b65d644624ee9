/* Reads the debug log of the system's ssh, to learn how far a login got and why it failed. */
#ifndef GPUFIND_TRANSPORT_OPENSSH_LOG_H
#define GPUFIND_TRANSPORT_OPENSSH_LOG_H

#include "gpufind/transport/route.h"
#include "gpufind/transport/stream.h"

/* Reads the stream's standard error until ssh has logged in. On failure the attempt says why. */
bool openssh_log_await_login(struct route *route, struct stream *stream, struct attempt *attempt);
/* A copy of the last line of `log` that is not debug output, or NULL. */
char *openssh_log_last_message(const struct buffer *log);

#endif
