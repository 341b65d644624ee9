#include "gpufind/cli/batch_detach.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "gpufind/base/background.h"
#include "gpufind/base/file.h"
#include "gpufind/cli/command.h"
#include "gpufind/cli/output.h"
#include "gpufind/transport/child.h"
#include "gpufind/transport/socket.h"

/* The copy sends one byte: this, or its exit status. */
enum { UNDER_WAY = 255 };

static void send_byte(int fd, int value)
{
    file_write_all(fd, &(char){(char)value}, 1);
}

static void show_messages(int fd, off_t from)
{
    char chunk[4096];
    for (ssize_t got; (got = pread(fd, chunk, sizeof chunk, from)) > 0; from += got)
        fwrite(chunk, 1, (size_t)got, stderr);
}

static enum detach_result await_copy(struct detachment *detachment, int fd, int messages,
                                     off_t from)
{
    unsigned char answer = 0;
    ssize_t got = 0;
    while ((got = read(fd, &answer, 1)) < 0 && errno == EINTR)
        continue;
    if (!output_is_quiet() || answer == EXIT_USAGE)
        show_messages(messages, from);
    if (got != 1) {
        detachment->status = output_fail(EXIT_USAGE, "the background process was killed");
        return DETACH_ENDED;
    }
    detachment->status = answer == UNDER_WAY ? EXIT_MET : answer;
    return answer == UNDER_WAY ? DETACH_RUNS : DETACH_ENDED;
}

enum detach_result batch_detach(struct detachment *detachment, const struct journal *journal)
{
    char *path = journal_messages_path(journal);
    int messages = open(path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    int ends[2] = {-1, -1};
    off_t from = messages < 0 ? 0 : lseek(messages, 0, SEEK_END);
    enum background_side side = BACKGROUND_FAILED;
    if (messages >= 0 && socket_pair(ends))
        side = background_start("gpufind-batch", (int[]){journal->fd, messages, ends[1]}, 3);
    enum detach_result result = DETACH_ENDED;
    if (side == BACKGROUND_COPY) {
        dup2(messages, STDOUT_FILENO);
        dup2(messages, STDERR_FILENO);
        signal(SIGPIPE, SIG_IGN); /* the caller may be gone by the time that it is released */
        detachment->caller = ends[1];
        result = DETACH_IN_COPY;
    } else {
        if (side == BACKGROUND_FAILED)
            detachment->status = output_fail(EXIT_USAGE,
                                             "cannot go into the background, with "
                                             "messages in %s: %s",
                                             path, strerror(errno));
        socket_close(&ends[1]);
        if (side == BACKGROUND_CALLER)
            result = await_copy(detachment, ends[0], messages, from);
        socket_close(&ends[0]);
    }
    socket_close(&messages);
    free(path);
    return result;
}

void batch_detach_release(struct detachment *detachment)
{
    if (detachment->caller >= 0)
        send_byte(detachment->caller, UNDER_WAY);
    socket_close(&detachment->caller);
}

void batch_detach_exit(const struct detachment *detachment, int status)
{
    status = output_finish(status);
    child_stop_all();
    if (detachment->caller >= 0)
        send_byte(detachment->caller, status);
    _exit(status);
}
