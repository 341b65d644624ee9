#include "gpufind/remote/daemon/control.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "gpufind/base/background.h"
#include "gpufind/base/clock.h"
#include "gpufind/base/destination.h"
#include "gpufind/base/file.h"
#include "gpufind/base/interrupt.h"
#include "gpufind/remote/daemon/server.h"
#include "gpufind/transport/child.h"
#include "gpufind/transport/local_socket.h"
#include "gpufind/transport/socket.h"

#ifdef __APPLE__
extern char **environ;
#endif

#define PROCESS_NAME "gpufind-daemon"

enum { MAX_RUNTIME_FOLDER_LENGTH = 60 }; /* a socket's path has about 100 bytes */

static const double LOCK_TIMEOUT = 0.5;
static const double STOP_TIMEOUT = 1;

char *daemon_path(const char *name, struct error *error)
{
    const char *runtime = getenv("XDG_RUNTIME_DIR");
    bool usable = runtime && runtime[0] == '/' && strlen(runtime) <= MAX_RUNTIME_FOLDER_LENGTH &&
                  access(runtime, W_OK) == 0;
    char *folder =
        usable ? xformat("%s/gpufind", runtime) : xformat("/tmp/gpufind-%ld", (long)geteuid());
    mkdir(folder, 0700);
    struct stat status;
    char *path = NULL;
    if (lstat(folder, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
        (status.st_mode & 077U) == 0)
        path = xformat("%s/%s", folder, name);
    else
        error_set(error, "%s is not a private folder of yours; remove it, or set XDG_RUNTIME_DIR",
                  folder);
    free(folder);
    return path;
}

/* A digest of all that a daemon takes from the process that starts it. */
static struct label daemon_name(const struct transport *transport)
{
    static const char *const variables[] = {"SSH_AUTH_SOCK", "KRB5CCNAME", "XDG_CACHE_HOME",
                                            "HOME"};
    struct stat program = {0};
    char *link = file_own_link();
    stat(link, &program);
    free(link);
    const char *ssh_config = text_or(transport->options.ssh_config, "/");
    char *folder = ssh_config[0] == '/' ? NULL : getcwd(NULL, 0);
    struct buffer key = {0};
    buffer_format(&key, GPUFIND_VERSION " %lld %lld %s %s %d\n%s\n%s", (long long)program.st_mtime,
                  (long long)program.st_size, destination_own_name().text,
                  transport_fingerprint(transport).text, (int)transport->options.carrier,
                  text_or(folder, ""), ssh_config);
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        buffer_format(&key, "\n%s", text_or(getenv(variables[i]), ""));
    /* The system's ssh sends the language at the login, and a job that borrows that would keep it.
     */
    for (char **entry = environ; *entry; entry++)
        if (text_starts(*entry, "LANG") || text_starts(*entry, "LC_"))
            buffer_format(&key, "\n%s", *entry);
    struct label name = units_label("%.20s", text_digest(key.data).text);
    buffer_clear(&key);
    free(folder);
    return name;
}

/* Each daemon holds a lock on a file of its own, by which daemon_stop_all learns its process id. */
struct daemon_files {
    const char *path;
    struct stat socket;
    char *lock_path;
    int lock;
};

static void remove_files(void *context)
{
    struct daemon_files *files = context;
    struct stat now = {0};
    if (stat(files->path, &now) == 0 && now.st_ino == files->socket.st_ino)
        unlink(files->path);
    unlink(files->lock_path);
    socket_close(&files->lock);
}

static _Noreturn void run_daemon(const struct transport *transport, const char *path, int listener)
{
    struct daemon_files files = {path, .lock_path = xformat("%s-%ld.pid", path, (long)getpid())};
    files.lock = open(files.lock_path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    fcntl(files.lock, F_SETLK, &(struct flock){.l_type = F_WRLCK});
    stat(path, &files.socket);
    interrupt_catch();
    daemon_serve(&transport->options, listener, NULL, 0, remove_files, &files);
    child_stop_all();
    _exit(0);
}

static int lock_start(const char *path)
{
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    for (double until = clock_now() + LOCK_TIMEOUT;
         fd >= 0 && fcntl(fd, F_SETLK, &(struct flock){.l_type = F_WRLCK}) != 0;) {
        if (clock_now() > until)
            socket_close(&fd);
        poll(NULL, 0, 2);
    }
    return fd;
}

static bool start_unless_running(const struct transport *transport, const char *path,
                                 struct error *error)
{
    char *lock_path = daemon_path("start.lock", error);
    int lock = lock_path ? lock_start(lock_path) : -1;
    free(lock_path);
    bool running = socket_is_listening(path);
    int listener = running || lock < 0 ? -1 : local_socket_listen(path);
    if (listener >= 0) {
        enum background_side side = background_start(PROCESS_NAME, &listener, 1);
        if (side == BACKGROUND_COPY)
            run_daemon(transport, path, listener);
        running = side == BACKGROUND_CALLER;
    }
    if (!running)
        error_set(error, "cannot start a background process at %s: %s", path, strerror(errno));
    socket_close(&listener);
    socket_close(&lock);
    return running;
}

char *daemon_ensure(const struct transport *transport, struct error *error)
{
    char *path = daemon_path(daemon_name(transport).text, error);
    if (path && !socket_is_listening(path) && !start_unless_running(transport, path, error))
        alloc_replace(&path, NULL);
    return path;
}

bool daemon_start_private(const struct transport *transport, int *fds, size_t count)
{
    int *far_ends = xcalloc(count, sizeof *far_ends);
    size_t made = 0;
    for (int pair[2]; made < count && socket_pair(pair); made++) {
        fds[made] = pair[0];
        far_ends[made] = pair[1];
        socket_set_blocking(pair[0], false);
    }
    enum background_side side =
        made == count ? background_start(PROCESS_NAME, far_ends, count) : BACKGROUND_FAILED;
    if (side == BACKGROUND_COPY) {
        daemon_serve(&transport->options, -1, far_ends, count, NULL, NULL);
        child_stop_all();
        _exit(0);
    }
    for (size_t i = 0; i < made; i++) {
        socket_close(&far_ends[i]);
        if (side == BACKGROUND_FAILED)
            socket_close(&fds[i]);
    }
    free(far_ends);
    return side == BACKGROUND_CALLER;
}

/* The process that holds the file's lock, or 0. */
static pid_t holder_of(int fd)
{
    struct flock lock = {.l_type = F_WRLCK};
    return fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK ? lock.l_pid : 0;
}

static bool stop_holder(const char *lock_path)
{
    static const int signals[] = {SIGTERM, SIGKILL};
    int fd = open(lock_path, O_RDWR | O_CLOEXEC);
    bool was_running = holder_of(fd) > 0;
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        pid_t pid = holder_of(fd);
        if (pid > 0 && kill(pid, signals[i]) == 0)
            kill(pid, SIGCONT);
        for (double until = clock_now() + STOP_TIMEOUT; holder_of(fd) > 0 && clock_now() < until;)
            poll(NULL, 0, 2);
    }
    socket_close(&fd);
    unlink(lock_path);
    return was_running;
}

size_t daemon_stop_all(void)
{
    char *folder = daemon_path("", &(struct error){0});
    DIR *listing = folder ? opendir(folder) : NULL;
    size_t stopped = 0;
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        char *path = xformat("%s%s", folder, entry->d_name);
        if (text_ends(path, ".pid"))
            stopped += stop_holder(path);
        free(path);
    }
    if (listing)
        closedir(listing);
    free(folder);
    return stopped;
}
