#include "gpufind/transport/local_socket.h"

#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "gpufind/transport/socket.h"

int local_socket_listen(const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (strlen(path) >= sizeof address.sun_path)
        return -1;
    memcpy(address.sun_path, path, strlen(path));
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    if (fd < 0)
        return -1;
    fcntl(fd, F_SETFD, FD_CLOEXEC);
    socket_set_blocking(fd, false);
    unlink(path);
    if (bind(fd, (const struct sockaddr *)&address, sizeof address) != 0 ||
        chmod(path, 0600) != 0 || listen(fd, SOMAXCONN) != 0)
        socket_close(&fd);
    return fd;
}

static bool peer_is_mine(int fd)
{
#ifdef __linux__
    struct ucred peer;
    socklen_t size = sizeof peer;
    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid();
#else
    uid_t user = 0;
    gid_t group = 0;
    return getpeereid(fd, &user, &group) == 0 && user == geteuid();
#endif
}

int local_socket_accept(int listener)
{
    for (;;) {
#ifdef __linux__
        int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
#else
        int fd = accept(listener, NULL, NULL);
#endif
        if (fd < 0 || peer_is_mine(fd))
            return fd;
        close(fd);
    }
}
