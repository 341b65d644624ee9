#include "gpufind/cli/handover.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "gpufind/base/background.h"
#include "gpufind/cli/command.h"
#include "gpufind/cli/output.h"
#include "gpufind/transport/socket.h"

static int await_status(int fd)
{
    unsigned char status = 0;
    while (poll(&(struct pollfd){fd, POLLIN, 0}, 1, -1) < 0 && errno == EINTR)
        continue;
    return read(fd, &status, 1) == 1
               ? status
               : output_fail(EXIT_USAGE, "the background process ended unexpectedly");
}

bool handover_start(struct handover *handover, const char *name, int *status)
{
    enum { STATUS, OUTPUT, ERRORS, KEPT_COUNT };
    int ends[2] = {-1, -1};
    enum background_side side = BACKGROUND_FAILED;
    fflush(NULL);
    bool paired = socket_pair(ends);
    int kept[KEPT_COUNT] = {ends[1], dup(STDOUT_FILENO), dup(STDERR_FILENO)};
    if (paired)
        side = background_start(name, kept, KEPT_COUNT);
    int failure = errno;
    if (side == BACKGROUND_COPY) {
        dup2(kept[OUTPUT], STDOUT_FILENO);
        dup2(kept[ERRORS], STDERR_FILENO);
    }
    close(kept[OUTPUT]);
    close(kept[ERRORS]);
    handover->status_fd = ends[1];
    if (side == BACKGROUND_COPY)
        return true;
    socket_close(&handover->status_fd);
    *status = side == BACKGROUND_CALLER
                  ? await_status(ends[0])
                  : output_fail(EXIT_USAGE, "cannot go into the background: %s", strerror(failure));
    socket_close(&ends[0]);
    return false;
}

void handover_finish(struct handover *handover, int status, int output_fd)
{
    if (handover->status_fd < 0)
        return;
    output_progress_end();
    fflush(NULL);
    int fd = output_fd >= 0 ? dup(output_fd) : open("/dev/null", O_WRONLY | O_CLOEXEC);
    dup2(fd, STDOUT_FILENO);
    dup2(fd, STDERR_FILENO);
    close(fd);
    send(handover->status_fd, &(unsigned char){(unsigned char)status}, 1, MSG_NOSIGNAL);
    socket_close(&handover->status_fd);
}
