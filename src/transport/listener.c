#include "gpufind/transport/listener.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <strings.h>
#include <sys/socket.h>
#include <unistd.h>

#include "gpufind/base/destination.h"
#include "gpufind/transport/socket.h"

#ifndef SOCK_CLOEXEC
#define SOCK_CLOEXEC 0
#define accept4(fd, address, length, flags) accept(fd, address, length)
#endif

static int bind_to(const void *address, socklen_t length)
{
    int fd = socket(((const struct sockaddr *)address)->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -1;
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (bind(fd, address, length) == 0)
        return fd;
    int cause = errno;
    close(fd);
    errno = cause;
    return -1;
}

static bool is_taken(const void *address, socklen_t length)
{
    int fd = bind_to(address, length);
    bool taken = fd < 0 && errno == EADDRINUSE;
    if (fd >= 0)
        close(fd);
    return taken;
}

/*
 * On macOS, SO_REUSEADDR lets a socket take one address from a server that listens on all of them.
 * Only binding to all of them shows that such a server is there.
 */
static bool would_shadow(in_port_t port)
{
    struct sockaddr_in four = {.sin_family = AF_INET, .sin_port = port};
    struct sockaddr_in6 six = {.sin6_family = AF_INET6, .sin6_port = port};
    return socket_on_macos && port != 0 &&
           (is_taken(&four, sizeof four) || is_taken(&six, sizeof six));
}

int listener_bind(const struct sockaddr *address, socklen_t length)
{
    in_port_t port = address->sa_family == AF_INET6
                         ? ((const struct sockaddr_in6 *)(const void *)address)->sin6_port
                         : ((const struct sockaddr_in *)(const void *)address)->sin_port;
    return would_shadow(port) ? -1 : bind_to(address, length);
}

bool listener_open(struct listener *listener, long port)
{
    struct sockaddr_in four = {.sin_family = AF_INET,
                               .sin_port = htons((uint16_t)port),
                               .sin_addr = {htonl(INADDR_LOOPBACK)}};
    *listener = (struct listener){.fds = {listener_bind((void *)&four, sizeof four), -1}};
    if (listener->fds[0] < 0)
        return false;
    bool open = getsockname(listener->fds[0], (void *)&four, &(socklen_t){sizeof four}) == 0;
    struct sockaddr_in6 six = {
        .sin6_family = AF_INET6, .sin6_port = four.sin_port, .sin6_addr = in6addr_loopback};
    listener->port = ntohs(four.sin_port);
    listener->fds[1] = bind_to(&six, sizeof six);
    open = open && (listener->fds[1] >= 0 || errno != EADDRINUSE);
    for (size_t i = 0; open && i < LISTENER_FAMILIES && listener->fds[i] >= 0; i++) {
        socket_set_blocking(listener->fds[i], false);
        open = listen(listener->fds[i], SOMAXCONN) == 0;
    }
    int cause = errno;
    if (!open)
        listener_close(listener);
    errno = cause;
    return open;
}

int listener_accept(int fd)
{
    int connection = accept4(fd, NULL, NULL, SOCK_CLOEXEC);
    if (connection >= 0)
        setsockopt(connection, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return connection;
}

void listener_close(struct listener *listener)
{
    for (size_t i = 0; i < LISTENER_FAMILIES; i++)
        socket_close(&listener->fds[i]);
}

bool listener_is_own_address(const char *name, bool may_look_up)
{
    bool is_own = destination_is_own_name(name);
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM,
                             .ai_flags = may_look_up ? 0 : AI_NUMERICHOST};
    struct addrinfo *addresses = NULL;
    if (is_own || getaddrinfo(name, NULL, &hints, &addresses) != 0)
        return is_own;
    for (const struct addrinfo *address = addresses; address; address = address->ai_next) {
        int fd = bind_to(address->ai_addr, address->ai_addrlen);
        is_own = is_own || fd >= 0;
        socket_close(&fd);
    }
    freeaddrinfo(addresses);
    return is_own;
}
