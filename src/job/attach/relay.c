#include "gpufind/job/attach/relay.h"

#include <signal.h>
#include <unistd.h>

#include "gpufind/base/clock.h"
#include "gpufind/base/file.h"
#include "gpufind/base/interrupt.h"
#include "gpufind/job/attach/link_relay.h"
#include "gpufind/transport/socket.h"

/* False at the end of the output, or once nobody reads it. */
static bool pass_output(struct attachment *attachment)
{
    struct buffer output = {0};
    bool open = attachment_receive(attachment, &output);
    open = file_write_all(STDOUT_FILENO, output.data, output.length) && open;
    buffer_clear(&output);
    return open;
}

static int follow(struct session *session, struct attachment *attachment, struct error *error)
{
    double deadline = clock_now() + ATTACHMENT_START_SECONDS;
    int interrupts = 0;
    while (pass_output(attachment) && (attachment->greeted || clock_now() < deadline)) {
        struct pollfd output = {.fd = attachment->fd, .events = POLLIN};
        session_wait(session, (struct wakeup){clock_now() + 0.25, &output, .fd_count = 1});
        int number = interrupt_consume();
        if (!number || attachment_signal(attachment, attachment_signal_for(number, ++interrupts)))
            continue;
        if (attachment->greeted) /* the wrapper ends the job when it notices the hang-up */
            attachment_explain_lost_signal(attachment, error);
        return interrupt_status(number);
    }
    if (attachment->greeted) {
        socket_close(&attachment->fd);
        return child_wait(&attachment->ssh);
    }
    attachment_explain(attachment, error);
    return -1;
}

/* A local job on the user's terminal gets Ctrl-C from it. */
static int wait_on_terminal(struct session *session, struct attachment *attachment)
{
    while (child_is_running(&attachment->ssh)) {
        session_wait(session, (struct wakeup){.until = clock_now() + 0.05});
        int number = interrupt_consume();
        if (number && number != SIGINT)
            attachment_signal(attachment, "TERM");
    }
    return child_wait(&attachment->ssh);
}

struct relay_result relay_run(struct session *session, const struct rank *rank)
{
    struct relay_result result = {.status = -1};
    struct attachment attachment = attachment_of(session, rank);
    char *command = attachment_command(&attachment);
    if (!link_relay_run(session, attachment.host, command, rank->launch.with_terminal, &attachment,
                        &result) &&
        attachment_connect(&attachment, STDIN_FILENO, STDERR_FILENO, &result.error))
        result.status = attachment.direct ? wait_on_terminal(session, &attachment)
                                          : follow(session, &attachment, &result.error);
    free(command);
    result.started = attachment.greeted;
    attachment_close(&attachment);
    return result;
}
