/*
 * The daemon lends a kept connection to a client that has tasks for the host, and passes the bytes
 * of its shell both ways. The client sends strings in SSH's wire format, and an empty one to give
 * the connection back. The daemon sends pairs of them: output, then errors.
 */
#ifndef GPUFIND_REMOTE_DAEMON_LOAN_H
#define GPUFIND_REMOTE_DAEMON_LOAN_H

#include "gpufind/remote/daemon/client.h"
#include "gpufind/transport/link.h"

/* Opens the connection's prepared link, if the daemon has a connection to lend that is current. */
void loan_borrow(const struct delegation *delegation, struct connection *connection,
                 struct attempt *attempt);

enum loan_state { LOAN_GOES_ON, LOAN_RETURNED, LOAN_BROKEN };

/* For the daemon, which does not wait: `received` and `unsent` are its buffers for the client. */
void loan_watch(struct link *link, const struct buffer *unsent, struct pollfd fds[STREAM_FDS]);
enum loan_state loan_step(struct link *link, struct buffer *received, struct buffer *unsent);

#endif
