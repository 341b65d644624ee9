/* Unix sockets between the processes of one user. */
#ifndef GPUFIND_TRANSPORT_LOCAL_SOCKET_H
#define GPUFIND_TRANSPORT_LOCAL_SOCKET_H

/* Replaces whatever is at `path`. Returns a non-blocking socket, or -1. */
int local_socket_listen(const char *path);
/* The next waiting connection from this user, or -1. Connections from other users are closed. */
int local_socket_accept(int listener);

#endif
