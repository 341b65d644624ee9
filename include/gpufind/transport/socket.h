/* Sockets that no child inherits and that never raise SIGPIPE. */
#ifndef GPUFIND_TRANSPORT_SOCKET_H
#define GPUFIND_TRANSPORT_SOCKET_H

#include <netdb.h>
#include <sys/types.h>

#include "gpufind/base/buffer.h"
#include "gpufind/transport/attempt.h"

enum { SOCKET_ADDRESS_SIZE = 64 };

bool socket_pair(int fds[2]);
void socket_set_blocking(int fd, bool blocking);
/* Closes `*fd` where it is open, and marks it closed. */
void socket_close(int *fd);
/* A non-blocking connection to a Unix socket, or -1. It waits while the listener's queue is full.
 */
int socket_connect_local(const char *path, struct attempt *attempt);
bool socket_is_listening(const char *path);
/* Looks the host up and races its addresses. Returns a non-blocking socket, or -1. */
int socket_connect_tcp(const char *host, const char *port, int family,
                       char address[SOCKET_ADDRESS_SIZE], struct attempt *attempt);
/* Asks for the next packets to be acknowledged at once, which Linux soon forgets. */
void socket_hurry(int fd);

/* Neither waits. Sending drops what was sent from `pending`; both are false once the peer is gone.
 */
bool socket_send(int fd, struct buffer *pending);
bool socket_receive(int fd, struct buffer *received);

#endif
