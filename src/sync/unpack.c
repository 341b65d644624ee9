#include "gpufind/sync/unpack.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "gpufind/base/file.h"
#include "gpufind/base/strings.h"

static const char *last_name(const char *path)
{
    return strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
}

static bool omit(struct omissions *omissions, const char *path)
{
    if (omissions->count++ == 0)
        omissions->first = xstrdup(path);
    return true;
}

static bool cannot_write(const char *path, struct error *error)
{
    return error_set(error, "cannot write '%.300s': %s", path, strerror(errno));
}

/* Opens the folder that `path` is in, and makes it if need be. -1 on failure, with errno set. */
static int open_folder_of(int top, const char *path)
{
    struct strings parts = {0};
    strings_split(&parts, path, "/");
    int folder = fcntl(top, F_DUPFD_CLOEXEC, 0);
    int failure = errno;
    for (size_t i = 0; folder >= 0 && i + 1 < parts.count; i++) {
        const int flags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
        int next = openat(folder, parts.items[i], flags);
        if (next < 0 && errno == ENOENT && mkdirat(folder, parts.items[i], 0777) == 0)
            next = openat(folder, parts.items[i], flags);
        failure = errno;
        close(folder);
        folder = next;
    }
    strings_free(&parts);
    errno = failure;
    return folder;
}

/* The member's place below the top; NULL if it has none there. */
static char *place_of(const struct unpacker *unpacker, const char *path)
{
    char *safe = archive_safe_path(path);
    if (safe && *safe && *unpacker->prefix)
        alloc_replace(&safe, xformat("%s/%s", unpacker->prefix, safe));
    return safe;
}

/* A second name for a symbolic link could lead elsewhere from its new folder. */
static bool make_hard_link(const struct unpacker *unpacker, const char *target)
{
    char *source = place_of(unpacker, target);
    int folder = source && *source ? open_folder_of(unpacker->top, source) : -1;
    struct stat status;
    bool made = folder >= 0 &&
                fstatat(folder, last_name(source), &status, AT_SYMLINK_NOFOLLOW) == 0 &&
                S_ISREG(status.st_mode) &&
                linkat(folder, last_name(source), unpacker->folder, unpacker->draft.text, 0) == 0;
    if (folder >= 0)
        close(folder);
    free(source);
    return made;
}

static bool pass_over(struct unpacker *unpacker, struct omissions *omissions)
{
    omit(omissions, unpacker->path);
    unpack_abandon(unpacker);
    return true;
}

static bool make_draft(struct unpacker *unpacker, const struct member *member, struct error *error)
{
    const char *name = last_name(unpacker->path);
    const char *draft = unpacker->draft.text;
    struct stat status;
    bool exists = fstatat(unpacker->folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0;
    if (member->kind == MEMBER_FOLDER) {
        bool made = exists || mkdirat(unpacker->folder, name, 0777) == 0 ||
                    cannot_write(unpacker->path, error);
        unpack_abandon(unpacker);
        return made;
    }
    if (exists && (!unpacker->overwrites || S_ISDIR(status.st_mode)))
        return pass_over(unpacker, &unpacker->existing);
    if (member->kind == MEMBER_HARD_LINK)
        return make_hard_link(unpacker, member->target) || pass_over(unpacker, &unpacker->unsafe);
    if (member->kind == MEMBER_SYMLINK)
        return symlinkat(member->target, unpacker->folder, draft) == 0 ||
               cannot_write(unpacker->path, error);
    unpacker->fd = openat(unpacker->folder, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                          member->mode | S_IRUSR);
    return unpacker->fd >= 0 || cannot_write(unpacker->path, error);
}

static bool begin(void *context, const struct member *member, struct error *error)
{
    struct unpacker *unpacker = context;
    char *path = place_of(unpacker, member->path);
    if (!path || !*path || member->kind == MEMBER_OTHER ||
        (member->kind == MEMBER_SYMLINK && !archive_link_is_safe(path, member->target))) {
        if (!path || member->kind != MEMBER_FOLDER)
            omit(&unpacker->unsafe, text_or(path, member->path));
        free(path);
        return true;
    }
    unpacker->path = path;
    unpacker->fd = -1;
    unpacker->modified = member->modified;
    unpacker->draft = units_label(".gpufind-%.12s", text_random().text);
    unpacker->folder = open_folder_of(unpacker->top, path);
    if (unpacker->folder >= 0)
        return make_draft(unpacker, member, error);
    return errno == ELOOP || errno == ENOTDIR ? pass_over(unpacker, &unpacker->unsafe)
                                              : cannot_write(path, error);
}

static bool add(void *context, const char *bytes, size_t length, struct error *error)
{
    struct unpacker *unpacker = context;
    if (!unpacker->path || unpacker->fd < 0)
        return true;
    unpacker->bytes += (long)length;
    return file_write_all(unpacker->fd, bytes, length) || cannot_write(unpacker->path, error);
}

static bool end(void *context, struct error *error)
{
    struct unpacker *unpacker = context;
    if (!unpacker->path)
        return true;
    if (unpacker->fd >= 0 && unpacker->modified >= 0)
        futimens(unpacker->fd,
                 (struct timespec[]){{.tv_nsec = UTIME_OMIT}, {.tv_sec = unpacker->modified}});
    bool written = ((unpacker->fd < 0 || close(unpacker->fd) == 0) &&
                    renameat(unpacker->folder, unpacker->draft.text, unpacker->folder,
                             last_name(unpacker->path)) == 0) ||
                   cannot_write(unpacker->path, error);
    unpacker->fd = -1;
    unpacker->files += written;
    unpack_abandon(unpacker);
    return written;
}

struct archive_handler unpack_handler(struct unpacker *unpacker)
{
    return (struct archive_handler){unpacker, begin, add, end};
}

void unpack_abandon(struct unpacker *unpacker)
{
    if (!unpacker->path)
        return;
    if (unpacker->fd >= 0)
        close(unpacker->fd);
    if (unpacker->folder >= 0) {
        unlinkat(unpacker->folder, unpacker->draft.text, 0);
        close(unpacker->folder);
    }
    alloc_replace(&unpacker->path, NULL);
}

void unpack_free(struct unpacker *unpacker)
{
    unpack_abandon(unpacker);
    free(unpacker->existing.first);
    free(unpacker->unsafe.first);
}
