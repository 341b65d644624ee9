#include "gpufind/job/attach/attachment.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "gpufind/base/hint.h"
#include "gpufind/job/control.h"
#include "gpufind/transport/attach.h"
#include "gpufind/transport/socket.h"

enum { MAX_NOISE = 1 << 20, INTERRUPTS_BEFORE_KILL = 3 };

struct attachment attachment_of(struct session *session, const struct rank *rank)
{
    return (struct attachment){.session = session,
                               .launch = &rank->launch,
                               .host = rank->launch.assignment->host,
                               .id = rank->job.id,
                               .direct = !*rank->launch.greeting.text,
                               .path = rank->answer.path,
                               .ssh = CHILD_NONE,
                               .fd = -1};
}

/* Every login shell, csh and fish too, reads this alike. */
char *attachment_command(const struct attachment *attachment)
{
    return xformat("exec sh -c 'GPUFIND_WRAPPER=%s exec sh %s'", attachment->id, attachment->path);
}

bool attachment_connect(struct attachment *attachment, int input_fd, int error_fd,
                        struct error *error)
{
    int ends[2] = {-1, -1};
    if (!attachment->direct && !socket_pair(ends))
        return error_set(error, "cannot make a socket: %s", strerror(errno));
    poller_release_session(attachment->session->poller, attachment->host);
    char *command = attachment_command(attachment);
    int fds[] = {input_fd, attachment->direct ? STDOUT_FILENO : ends[1], error_fd};
    const struct target *target = remote_target(attachment->launch->remote, attachment->host);
    bool started =
        attach_command(poller_transport(attachment->session->poller), &target->destination, command,
                       attachment->launch->with_terminal, fds, &attachment->ssh, error);
    free(command);
    socket_close(&ends[1]);
    attachment->fd = ends[0];
    attachment->greeted = started && attachment->direct;
    return started;
}

/* What start-up files printed before the greeting is dropped. */
static void find_greeting(struct attachment *attachment)
{
    struct buffer *received = &attachment->received;
    const char *word = attachment->launch->greeting.text;
    const char *found = memmem(buffer_text(received), received->length, word, strlen(word));
    const char *end =
        found ? memchr(found, '\n', received->length - (size_t)(found - received->data)) : NULL;
    if (!end)
        return;
    attachment->greeted = true;
    buffer_drop_front(received, (size_t)(end + 1 - received->data));
}

/*
 * The wrapper's later words are a prefix and one character: '.' is a heartbeat, and '!' its
 * farewell. What may be the start of one is kept back while there is `more` to come.
 */
static void strip_words(struct attachment *attachment, bool more, struct buffer *output)
{
    struct buffer *received = &attachment->received;
    struct label prefix = units_label("\036%s", attachment->launch->greeting.text);
    size_t length = strlen(prefix.text);
    const char *start = buffer_text(received);
    const char *end = start + received->length;
    const char *word = NULL;
    while ((word = memmem(start, (size_t)(end - start), prefix.text, length)) &&
           word + length < end) {
        buffer_add_bytes(output, start, (size_t)(word - start));
        attachment->finished = attachment->finished || word[length] == '!';
        start = word + length + 1;
    }
    size_t kept = word ? length : more ? buffer_overlap(received, prefix.text) : 0;
    buffer_add_bytes(output, start, (size_t)(end - start) - kept);
    buffer_drop_front(received, received->length - kept);
}

void attachment_filter(struct attachment *attachment, bool more, struct buffer *output)
{
    if (!attachment->greeted)
        find_greeting(attachment);
    if (attachment->greeted)
        strip_words(attachment, more, output);
}

bool attachment_receive(struct attachment *attachment, struct buffer *output)
{
    bool open = socket_receive(attachment->fd, &attachment->received);
    attachment_filter(attachment, open, output);
    return open && (attachment->greeted || attachment->received.length < MAX_NOISE);
}

const char *attachment_signal_for(int number, int count)
{
    if (count >= INTERRUPTS_BEFORE_KILL)
        return "KILL";
    return number == SIGINT ? "INT" : "TERM";
}

bool attachment_signal(struct attachment *attachment, const char *signal)
{
    if (!attachment->greeted)
        return false;
    struct task task = {0};
    job_signal(&task, attachment->launch->remote, attachment->host,
               &(struct strings){(char *[]){(char *)attachment->id, NULL}, 1}, signal);
    session_await_task(attachment->session, &task);
    bool sent = job_was_signalled(&task);
    task_clear(&task);
    return sent;
}

void attachment_explain(struct attachment *attachment, struct error *error)
{
    char *noise = xstrdup(buffer_text(&attachment->received));
    error_set(error, "the job did not start on %s; check that ssh to it works. %.300s",
              attachment->host, text_trim(noise));
    free(noise);
}

void attachment_explain_lost_signal(const struct attachment *attachment, struct error *error)
{
    error_set(error,
              "the signal did not reach the job; if it still runs on %s, stop it with: "
              "gpufind kill%s %s",
              attachment->host, hint_options(HINT_HOSTS), attachment->id);
}

void attachment_close(struct attachment *attachment)
{
    attach_hang_up(&attachment->ssh);
    socket_close(&attachment->fd);
    buffer_clear(&attachment->received);
}
