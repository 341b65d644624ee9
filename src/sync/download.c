#include "gpufind/sync/download.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "gpufind/base/clock.h"
#include "gpufind/base/interrupt.h"
#include "gpufind/sync/tool.h"
#include "gpufind/sync/upload.h"
#include "gpufind/transport/attach.h"
#include "gpufind/transport/socket.h"

extern const char embedded_sync_snapshot_sh[];
extern const char embedded_sync_results_sh[];

static const double PROGRESS_INTERVAL = 0.2;
static const double STALL_TIMEOUT = 10 * MINUTE;

/* Where a job's results are. */
struct origin {
    char *top;
    char *snapshot;  /* below the home; empty for a job without one */
    char *subfolder; /* of `top`, in which the job ran */
};

static struct origin origin_of(const struct listed_job *job)
{
    static struct pattern in_snapshot = {
        .source = "^(~/(" UPLOAD_STORE "/\\w[\\w.-]*/[\\w-]+)/files/\\w[\\w.-]*)(/.*|)$"};
    const char *folder = text_or(job->description.directory, "");
    struct match match;
    if (pattern_match(&in_snapshot, folder, &match))
        return (struct origin){match_text(&match, 1), match_text(&match, 2), match_text(&match, 3)};
    return (struct origin){xstrdup(folder), xstrdup(""), xstrdup("")};
}

static void origin_free(struct origin *origin)
{
    free(origin->top);
    free(origin->snapshot);
    free(origin->subfolder);
}

/* `path` from the top, beginning with "./"; NULL if it leads outside. */
static char *resolve(const struct origin *origin, const char *path)
{
    struct strings parts = {0};
    strings_split(&parts, origin->subfolder, "/");
    strings_split(&parts, path, "/");
    char *whole = *path && *path != '/' ? xstrdup(".") : NULL;
    for (size_t i = 0; whole && i < parts.count; i++) {
        char *slash = strrchr(whole, '/');
        if (!text_equal(parts.items[i], ".."))
            alloc_replace(&whole, text_equal(parts.items[i], ".")
                                      ? xstrdup(whole)
                                      : xformat("%s/%s", whole, parts.items[i]));
        else
            alloc_replace(&whole, slash ? xstrndup(whole, (size_t)(slash - whole)) : NULL);
    }
    strings_free(&parts);
    return whole;
}

bool download_check_paths(const struct listed_job *job, const struct strings *paths,
                          struct error *error)
{
    struct origin origin = origin_of(job);
    bool valid = true;
    for (size_t i = 0; valid && i < paths->count; i++) {
        char *path = resolve(&origin, paths->items[i]);
        valid = path || error_set(error, "'%s' is not in the job's folder; give a path from there",
                                  paths->items[i]);
        free(path);
    }
    origin_free(&origin);
    return valid;
}

static char *write_script(const struct listed_job *part, const struct strings *paths,
                          const char *greeting, struct error *error)
{
    struct origin origin = origin_of(part);
    struct strings call = {0};
    strings_add_each(&call, "send_results", greeting, part->id, origin.top, origin.subfolder,
                     text_or(origin.snapshot, ""), NULL);
    for (size_t i = 0; i < paths->count; i++) {
        char *path = resolve(&origin, paths->items[i]);
        if (path)
            strings_adopt(&call, path);
    }
    char *words = strings_join_quoted(&call);
    struct buffer script = {0};
    buffer_format(&script, "%s%s%s </dev/null\n", embedded_sync_snapshot_sh,
                  embedded_sync_results_sh, words);
    char *file = tool_scratch_file(&script, error);
    buffer_clear(&script);
    free(words);
    strings_free(&call);
    origin_free(&origin);
    return file;
}

/* A login script may print before the archives begin, which is after the greeting. */
struct receiver {
    struct token greeting;
    struct buffer before;
    bool greeted;
    struct archive archive;
};

static bool take(struct receiver *receiver, const char *bytes, size_t length, struct error *error)
{
    if (receiver->greeted)
        return archive_feed(&receiver->archive, bytes, length, error);
    struct buffer *seen = &receiver->before;
    size_t size = strlen(receiver->greeting.text);
    buffer_add_bytes(seen, bytes, length);
    const char *found = memmem(seen->data, seen->length, receiver->greeting.text, size);
    receiver->greeted = found != NULL;
    buffer_drop_front(seen, found ? (size_t)(found - seen->data) + size
                                  : seen->length - MIN(seen->length, size));
    return !found || archive_feed(&receiver->archive, seen->data, seen->length, error);
}

static bool receive(struct receiver *receiver, int fd, void (*progress)(const struct unpacker *),
                    struct error *error)
{
    char chunk[1 << 16];
    for (double heard = clock_now(), shown = heard; !interrupt_pending();) {
        if (poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, 200) > 0) {
            ssize_t got = read(fd, chunk, sizeof chunk);
            if (got == 0 || (got < 0 && errno != EINTR))
                return true;
            if (got > 0 && !take(receiver, chunk, (size_t)got, error))
                return false;
            heard = clock_now();
        } else if (clock_now() > heard + STALL_TIMEOUT) {
            return error_set_kind(error, ERROR_NO_ANSWER, "nothing has arrived for %s",
                                  units_time(STALL_TIMEOUT).text);
        }
        if (clock_now() >= shown + PROGRESS_INTERVAL) {
            progress(receiver->archive.handler.context);
            shown = clock_now();
        }
    }
    return error_set(error, "interrupted");
}

static bool check_end(struct tool *ssh, const struct receiver *receiver, struct error *error)
{
    int status = tool_wait(ssh, error);
    if (status == ATTACH_SSH_FAILED)
        error->kind = ERROR_NO_ANSWER;
    return status == 0 && (receiver->archive.at_end || error_set(error, "the copy was cut off"));
}

bool download_results(struct poller *poller, const struct listed_job *part,
                      const struct strings *paths, struct unpacker *unpacker,
                      void (*progress)(const struct unpacker *unpacker), struct error *error)
{
    struct receiver receiver = {.greeting = text_random(),
                                .archive = {.handler = unpack_handler(unpacker)}};
    char *script = write_script(part, paths, receiver.greeting.text, error);
    char *shell = script ? tool_remote_shell(poller, part->host, error) : NULL;
    char *command = shell ? xformat("exec %s 'exec sh -s' <%s", shell, script) : NULL;
    int ends[2] = {-1, -1};
    struct tool ssh = {0};
    bool fetched = command &&
                   (socket_pair(ends) || error_set(error, "no socket: %s", strerror(errno))) &&
                   tool_start(&ssh, command, ends[1], error);
    socket_close(&ends[1]);
    fetched = fetched && receive(&receiver, ends[0], progress, error) &&
              check_end(&ssh, &receiver, error);
    socket_close(&ends[0]);
    tool_clear(&ssh);
    unpack_abandon(unpacker);
    archive_free(&receiver.archive);
    buffer_clear(&receiver.before);
    free(command);
    free(shell);
    free(script);
    return fetched;
}
