#include "gpufind/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#ifdef __APPLE__
#include <mach-o/dyld.h>
#endif

#include "gpufind/base/strings.h"
#include "gpufind/base/text.h"
#include "gpufind/base/units.h"

bool file_read_descriptor(int fd, size_t limit, struct buffer *content, struct error *error)
{
    char chunk[16384];
    for (ssize_t got; (got = read(fd, chunk, sizeof chunk)) != 0;) {
        if (got < 0 && errno == EINTR)
            continue;
        if (got < 0)
            return error_set(error, "%s", strerror(errno));
        if (content->length + (size_t)got > limit)
            return error_set(error, "larger than the limit of %zu MiB; is it the right file?",
                             limit >> 20U);
        buffer_add_bytes(content, chunk, (size_t)got);
    }
    return true;
}

bool file_read(const char *path, size_t limit, struct buffer *content, struct error *error)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_set(error, "%s: %s", path, strerror(errno));
    bool whole = file_read_descriptor(fd, limit, content, error);
    close(fd);
    return whole || error_prefix(error, "%s", path);
}

bool file_read_argument(const char *path, size_t limit, struct buffer *content, struct error *error)
{
    if (!text_equal(path, "-"))
        return file_read(path, limit, content, error);
    return file_read_descriptor(STDIN_FILENO, limit, content, error) ||
           error_prefix(error, "standard input");
}

bool file_read_own(const char *path, size_t limit, struct buffer *content)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return false;
    struct stat status;
    struct error unused;
    bool whole = fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_uid == geteuid() &&
                 file_read_descriptor(fd, limit, content, &unused);
    close(fd);
    return whole;
}

bool file_write_all(int fd, const char *bytes, size_t length)
{
    while (length > 0) {
        ssize_t written = write(fd, bytes, length);
        /* A child ssh that shares the descriptor may have made it non-blocking. */
        if (written < 0 && errno == EAGAIN)
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        if (written < 0 && (errno == EINTR || errno == EAGAIN))
            continue;
        if (written < 0)
            return false;
        bytes += written;
        length -= (size_t)written;
    }
    return true;
}

bool file_make_parents(const char *path, struct error *error)
{
    bool made = true;
    for (const char *slash = path; made && *slash && (slash = strchr(slash + 1, '/'));) {
        char *folder = xstrndup(path, (size_t)(slash - path));
        if (!file_exists(folder) && mkdir(folder, 0700) != 0 && errno != EEXIST)
            made = error_set(error, "cannot create %s: %s", folder, strerror(errno));
        free(folder);
    }
    return made;
}

/* Unlike a rename over a file, an exchange does not make ext4 and Btrfs start writing to disk. */
static int exchange_or_rename(const char *from, const char *to)
{
#ifdef RENAME_EXCHANGE
    if (renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_EXCHANGE) == 0)
        return unlink(from);
#endif
    return rename(from, to);
}

static bool replace(const char *path, const char *content, int (*move)(const char *, const char *),
                    struct error *error)
{
    const int flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;
    char *temporary = xformat("%s.%s", path, text_random().text);
    int fd = open(temporary, flags, 0600);
    if (fd < 0 && errno == ENOENT && file_make_parents(path, error))
        fd = open(temporary, flags, 0600);
    bool done = fd >= 0 && file_write_all(fd, content, strlen(content));
    done = fd >= 0 && close(fd) == 0 && done && move(temporary, path) == 0;
    if (!done) {
        error_set(error, "cannot write %s: %s", path, strerror(errno));
        unlink(temporary);
    }
    free(temporary);
    return done;
}

bool file_replace(const char *path, const char *content, struct error *error)
{
    return replace(path, content, rename, error);
}

bool file_replace_cached(const char *path, const char *content)
{
    return replace(path, content, exchange_or_rename, &(struct error){0});
}

bool file_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

struct token file_stamp(const char *path)
{
    struct stat status = {0};
    stat(path, &status);
#ifdef __APPLE__
    struct timespec changed = status.st_ctimespec;
#else
    struct timespec changed = status.st_ctim;
#endif
    return text_digest(units_label("%llx %llx %llx %lx", (unsigned long long)status.st_ino,
                                   (unsigned long long)status.st_size,
                                   (unsigned long long)changed.tv_sec,
                                   (unsigned long)changed.tv_nsec)
                           .text);
}

const char *file_path_below(const char *path, const char *folder)
{
    size_t length = strlen(folder) - text_equal(folder, "/");
    return text_starts(path, folder) && (path[length] == '/' || !path[length]) ? path + length
                                                                               : NULL;
}

char *file_path_tidy(const char *path)
{
    struct strings names = {0};
    struct buffer tidied = {0};
    strings_split(&names, path, "/");
    for (size_t i = 0; i < names.count; i++)
        if (!text_equal(names.items[i], "."))
            buffer_item(&tidied, "/", "%s", names.items[i]);
    strings_free(&names);
    return buffer_detach(&tidied);
}

char *file_user_path(const char *variable, const char *fallback, const char *name)
{
    const char *base = getenv(variable);
    if (text_starts(base, "/"))
        return xformat("%s/gpufind/%s", base, name);
    return xformat("%s/%s/gpufind/%s", text_or(getenv("HOME"), account_home()), fallback, name);
}

char *file_cache_path(const char *kind, const char *key)
{
    return file_user_path("XDG_CACHE_HOME", ".cache",
                          units_label("%s/%s", kind, text_digest(key).text).text);
}

char *file_find_program(const char *name)
{
    struct strings folders = {0};
    strings_split(&folders, text_or(getenv("PATH"), "/usr/bin:/bin"), ":");
    char *found = NULL;
    for (size_t i = 0; !found && i < folders.count; i++) {
        struct stat status;
        found = xformat("%s/%s", folders.items[i], name);
        if (access(found, X_OK) != 0 || stat(found, &status) != 0 || !S_ISREG(status.st_mode))
            alloc_replace(&found, NULL);
    }
    strings_free(&folders);
    return found;
}

static pthread_once_t account_once = PTHREAD_ONCE_INIT;
static char *own_name;
static char *own_home;

static void read_account(void)
{
    const struct passwd *entry = getpwuid(getuid());
    own_name = xstrdup(entry ? entry->pw_name : text_or(getenv("USER"), "unknown"));
    own_home = xstrdup(entry ? entry->pw_dir : text_or(getenv("HOME"), "/"));
}

const char *account_name(void)
{
    pthread_once(&account_once, read_account);
    return own_name;
}

const char *account_home(void)
{
    pthread_once(&account_once, read_account);
    return own_home;
}

char *file_own_link(void)
{
#ifdef __APPLE__
    uint32_t size = 0;
    _NSGetExecutablePath(NULL, &size);
    char *path = xcalloc(size, 1);
    _NSGetExecutablePath(path, &size);
    return path;
#else
    return xstrdup("/proc/self/exe");
#endif
}

char *file_own_program(const char *called)
{
    char *link = file_own_link();
    char *path = realpath(link, NULL);
    free(link);
    char *found = path || strchr(called, '/') ? xstrdup(called) : file_find_program(called);
    if (!path && found)
        path = realpath(found, NULL);
    free(found);
    return path;
}
