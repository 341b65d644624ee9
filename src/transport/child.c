#include "gpufind/transport/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "gpufind/base/text.h"
#include "gpufind/base/units.h"
#include "gpufind/transport/socket.h"

#ifdef __APPLE__
extern char **environ;
#endif
extern const char embedded_janitor_sh[];

enum { OUTPUT_LIMIT = 1 << 20, EXIT_BY_SIGNAL = 128, MAX_SOCKET_FOLDER_LENGTH = 50 };

static pthread_once_t janitor_once = PTHREAD_ONCE_INIT;
static pid_t janitor_pid;
static atomic_int janitor_fd = -1;
static char *folder;

static int spawn(pid_t *pid, char *const *command, const int fds[3], bool on_terminal)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int i = 0; i < 3; i++) {
        if (fds[i] < 0)
            posix_spawn_file_actions_addopen(&actions, i, "/dev/null", O_RDWR, 0);
        else
            posix_spawn_file_actions_adddup2(&actions, fds[i], i);
    }
    int flags =
        POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | (on_terminal ? 0 : POSIX_SPAWN_SETSID);
#ifdef POSIX_SPAWN_CLOEXEC_DEFAULT
    flags |= POSIX_SPAWN_CLOEXEC_DEFAULT;
#endif
    sigset_t signals;
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, (short)flags);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigaddset(&signals, SIGPIPE);
    sigaddset(&signals, SIGINT);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    int failure = posix_spawnp(pid, command[0], &actions, &attributes, command, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

static void start_janitor(void)
{
    const char *temporary = text_or(getenv("TMPDIR"), "/tmp");
    bool suits = strlen(temporary) <= MAX_SOCKET_FOLDER_LENGTH &&
                 text_made_of(temporary, TEXT_ALPHANUMERIC "/._-");
    folder = xformat("%s/gpufind.XXXXXX", suits ? temporary : "/tmp");
    if (!mkdtemp(folder))
        alloc_replace(&folder, NULL);
    int ends[2];
    if (!socket_pair(ends))
        return;
    struct strings command = {0};
    char *script = xformat("PATH=$PATH:/usr/bin:/bin\n%s", embedded_janitor_sh);
    strings_add_each(&command, "/bin/sh", "-c", script, "gpufind-janitor", text_or(folder, ""),
                     NULL);
    if (spawn(&janitor_pid, command.items, (int[]){ends[1], -1, -1}, false) == 0)
        janitor_fd = ends[0];
    else
        close(ends[0]);
    close(ends[1]);
    strings_free(&command);
    free(script);
}

static void tell_janitor(char change, pid_t pid)
{
    struct label line = units_label("%c %ld\n", change, (long)pid);
    if (janitor_fd >= 0)
        send(janitor_fd, line.text, strlen(line.text), MSG_NOSIGNAL);
}

const char *child_folder(void)
{
    pthread_once(&janitor_once, start_janitor);
    return folder;
}

void child_stop_all(void)
{
    if (janitor_fd < 0)
        return;
    shutdown(janitor_fd, SHUT_WR);
    waitpid(janitor_pid, NULL, 0);
}

bool child_start_on(struct child *child, const struct strings *command, const int fds[3],
                    bool on_terminal)
{
    *child = CHILD_NONE;
    pthread_once(&janitor_once, start_janitor);
    int failure = spawn(&child->pid, command->items, fds, on_terminal);
    if (failure != 0) {
        child->pid = 0;
        errno = failure;
    } else if (!on_terminal) {
        tell_janitor('+', child->pid);
    }
    return failure == 0;
}

bool child_start(struct child *child, const struct strings *command, struct attempt *attempt)
{
    int talk[2];
    int errors[2] = {-1, -1};
    *child = CHILD_NONE;
    bool started = socket_pair(talk) && socket_pair(errors) &&
                   child_start_on(child, command, (int[]){talk[1], talk[1], errors[1]}, false);
    if (!started)
        attempt_fail(attempt, FAULT_OTHER, "cannot start %s: %s", command->items[0],
                     strerror(errno));
    socket_close(&talk[1]);
    socket_close(&errors[1]);
    child->fd = talk[0];
    child->error_fd = errors[0];
    if (!started)
        child_stop(child);
    return started;
}

/* The child stays a zombie, so that its number cannot go to another process before the kill. */
static bool has_ended(const struct child *child, int options)
{
    siginfo_t status = {0};
    while (waitid(P_PID, (id_t)child->pid, &status, WEXITED | WNOWAIT | options) != 0)
        if (errno != EINTR)
            return true;
    return status.si_pid != 0;
}

bool child_is_running(const struct child *child)
{
    return child->pid > 0 && !has_ended(child, WNOHANG);
}

int child_wait(struct child *child)
{
    if (child->pid > 0)
        has_ended(child, 0);
    return child_stop(child);
}

int child_stop(struct child *child)
{
    int status = 0;
    socket_close(&child->fd);
    socket_close(&child->error_fd);
    if (child->pid > 0) {
        if (kill(-child->pid, SIGKILL) != 0)
            kill(child->pid, SIGKILL);
        tell_janitor('-', child->pid);
        has_ended(child, 0);
        waitpid(child->pid, &status, 0);
    }
    child->pid = 0;
    return WIFSIGNALED(status) ? EXIT_BY_SIGNAL + WTERMSIG(status) : WEXITSTATUS(status);
}

static bool converse(struct child *child, struct buffer *input, struct buffer *output,
                     struct buffer *errors, struct attempt *attempt)
{
    for (bool ended = false; output->length + errors->length <= OUTPUT_LIMIT;) {
        if (child->fd >= 0 && (!socket_send(child->fd, input) || input->length == 0))
            shutdown(child->fd, SHUT_WR);
        struct pollfd fds[] = {
            {.fd = child->fd, .events = input->length ? POLLIN | POLLOUT : POLLIN},
            {.fd = child->error_fd, .events = POLLIN}};
        /* What it started may hold its output open, so its own end is what counts. */
        if (!attempt_poll(attempt, fds, COUNT_OF(fds), ended || child->fd < 0 ? 0.001 : 0.05))
            return false;
        if (fds[0].revents && !socket_receive(child->fd, output))
            socket_close(&child->fd);
        if (fds[1].revents && !socket_receive(child->error_fd, errors))
            socket_close(&child->error_fd);
        if (ended && !fds[0].revents && !fds[1].revents)
            return true;
        ended = !child_is_running(child);
    }
    return attempt_fail(attempt, FAULT_OTHER, "a helper program printed too much");
}

int child_run(const struct strings *command, const char *input, struct buffer *output,
              struct buffer *errors, struct attempt *attempt)
{
    struct child child;
    if (!child_start(&child, command, attempt))
        return -1;
    struct buffer pending = {0};
    buffer_add(&pending, input);
    bool finished = converse(&child, &pending, output, errors, attempt);
    buffer_clear(&pending);
    /* What it left running on purpose, such as a tunnel from Match exec, is not ours to end. */
    int status = 0;
    if (finished) {
        tell_janitor('-', child.pid);
        waitpid(child.pid, &status, 0);
        child.pid = 0;
    }
    child_stop(&child);
    return finished && WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}
