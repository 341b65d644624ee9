#include "gpufind/sync/tool.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "gpufind/base/file.h"
#include "gpufind/transport/attach.h"
#include "gpufind/transport/socket.h"

char *tool_scratch_path(void)
{
    return xformat("%s/%s", text_or(child_folder(), "/nonexistent"), text_random().text);
}

static int create(const char *path)
{
    return open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
}

static bool fail_to_write(struct error *error)
{
    return error_set(error, "cannot write a temporary file: %s; set TMPDIR to a folder with room",
                     strerror(errno));
}

char *tool_scratch_file(const struct buffer *content, struct error *error)
{
    char *path = tool_scratch_path();
    int fd = create(path);
    if (fd < 0 || !file_write_all(fd, buffer_text(content), content->length)) {
        fail_to_write(error);
        alloc_replace(&path, NULL);
    }
    socket_close(&fd);
    return path;
}

char *tool_remote_shell(struct poller *poller, const char *host, struct error *error)
{
    const struct destination *destination =
        &remote_target(poller_remote(poller), host)->destination;
    if (destination_is_local(destination))
        return xstrdup("/bin/sh -c");
    struct strings words = {0};
    char *text = NULL;
    if (attach_ssh_command(poller_transport(poller), destination, false, &words, error)) {
        struct strings command = {0};
        for (size_t i = 0; i < words.count; i++) {
            strings_add(&command, words.items[i]);
            /* A copy has to notice a dead network, and needs none of the user's forwardings. */
            if (text_equal(words.items[i], "-T"))
                strings_add_each(&command, "-a", "-x", "-oServerAliveInterval=15",
                                 "-oConnectTimeout=60", "-oClearAllForwardings=yes", NULL);
        }
        text = strings_join_quoted(&command);
        strings_free(&command);
        poller_release_session(poller, host);
    }
    strings_free(&words);
    return text;
}

bool tool_start(struct tool *tool, const char *script, int output_fd, struct error *error)
{
    *tool = (struct tool){CHILD_NONE, tool_scratch_path(), tool_scratch_path()};
    int output = create(tool->output);
    int errors = create(tool->errors);
    struct strings command = {0};
    strings_add_each(&command, "/bin/sh", "-c", script, NULL);
    bool started = (output >= 0 && errors >= 0) || fail_to_write(error);
    if (started && !child_start_on(&tool->child, &command,
                                   (int[]){-1, output_fd >= 0 ? output_fd : output, errors}, false))
        started = error_set(error, "cannot start sh: %s", strerror(errno));
    strings_free(&command);
    socket_close(&output);
    socket_close(&errors);
    return started;
}

int tool_wait(struct tool *tool, struct error *error)
{
    int status = child_wait(&tool->child);
    char said[400] = "";
    int fd = status == 0 ? -1 : open(tool->errors, O_RDONLY | O_CLOEXEC);
    if (fd >= 0 && read(fd, said, sizeof said - 1) > 0) {
        char *rest = text_trim(said);
        error_set(error, "'%s'", text_or(text_next_line(&rest), ""));
    } else if (status != 0) {
        error_set(error, "it ended with status %d", status);
    }
    socket_close(&fd);
    return status;
}

void tool_clear(struct tool *tool)
{
    if (!tool->output)
        return;
    child_stop(&tool->child);
    unlink(tool->output);
    unlink(tool->errors);
    free(tool->output);
    free(tool->errors);
    *tool = (struct tool){0};
}
