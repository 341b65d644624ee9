#include "gpufind/job/attach/link_relay.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

#include "gpufind/base/clock.h"
#include "gpufind/base/interrupt.h"
#include "gpufind/job/control.h"
#include "gpufind/transport/attach.h"

static const double TICK = 0.1;
static const double SIGNAL_TIMEOUT = 10;

struct link_relay {
    struct session *session;
    struct channel channel;
    struct attachment *wrapper;
    struct buffer output; /* the job's own, without the wrapper's words */
    struct winsize size;
    int last_signal, signal_count;
    double start_by, signal_by;
    struct relay_result result;
};

static struct winsize terminal_size(void)
{
    struct winsize size = {0};
    ioctl(STDIN_FILENO, TIOCGWINSZ, &size);
    return size;
}

static char *describe_modes(const struct termios *modes, struct winsize size)
{
    static const struct {
        const char *name;
        int index;
    } keys[] = {{"intr", VINTR}, {"quit", VQUIT}, {"erase", VERASE},   {"kill", VKILL},
                {"eof", VEOF},   {"susp", VSUSP}, {"werase", VWERASE}, {"stop", VSTOP}};
    struct buffer words = {0};
    buffer_format(&words, "rows %u cols %u echo %siutf8 %sixon", size.ws_row, size.ws_col,
                  modes->c_iflag & IUTF8 ? "" : "-", modes->c_iflag & IXON ? "" : "-");
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        cc_t key = modes->c_cc[keys[i].index];
        buffer_format(&words, " %s 0x%02x", keys[i].name, key == _POSIX_VDISABLE ? 0U : key);
    }
    return buffer_detach(&words);
}

static void follow_size(struct link_relay *relay)
{
    struct winsize size = terminal_size();
    if (size.ws_row != relay->size.ws_row || size.ws_col != relay->size.ws_col)
        channel_resize(&relay->channel, size);
    relay->size = size;
}

/* Reading a terminal from the background would stop gpufind. */
static bool may_read_input(const struct channel *channel)
{
    pid_t foreground = tcgetpgrp(STDIN_FILENO);
    return channel_input_room(channel) > 0 && (foreground < 0 || foreground == getpgrp());
}

static void read_input(struct channel *channel)
{
    char chunk[65536];
    ssize_t got = read(STDIN_FILENO, chunk, MIN(sizeof chunk, channel_input_room(channel)));
    if (got > 0)
        buffer_add_bytes(&channel->input, chunk, (size_t)got);
    else if (got == 0 || (errno != EINTR && errno != EAGAIN))
        channel->input_ended = true;
}

/*
 * Writes as much as goes without waiting, so that a pager holds up neither signals nor pings. Other
 * programs share `fd`, so it is not made non-blocking. False, with all dropped, if nobody reads it.
 */
static bool write_some(int fd, struct buffer *pending)
{
    size_t done = 0;
    bool is_open = true;
    while (is_open && done < pending->length && poll(&(struct pollfd){fd, POLLOUT, 0}, 1, 0) > 0) {
        ssize_t written = write(fd, pending->data + done, MIN(pending->length - done, PIPE_BUF));
        is_open = written >= 0 || errno == EINTR || errno == EAGAIN;
        done += (size_t)MAX(written, 0);
    }
    buffer_drop_front(pending, is_open ? done : pending->length);
    return is_open;
}

static void signal_job(struct link_relay *relay, const char *signal)
{
    const struct attachment *wrapper = relay->wrapper;
    char *script = job_signal_script(wrapper->launch->remote, wrapper->host, wrapper->id, signal);
    channel_run_script(&relay->channel, script);
    relay->signal_by = clock_now() + SIGNAL_TIMEOUT;
    free(script);
}

/* False once the output cannot be written. */
static bool pass_output(struct link_relay *relay)
{
    struct channel *channel = &relay->channel;
    struct buffer *received = &channel->output.data;
    if (relay->output.length == 0 && channel->state != CHANNEL_STARTING) {
        struct buffer *to = relay->wrapper ? &relay->wrapper->received : &relay->output;
        buffer_add_bytes(to, buffer_text(received), received->length);
        buffer_drop_front(received, received->length);
        if (relay->wrapper)
            attachment_filter(relay->wrapper, channel->state == CHANNEL_RUNNING, &relay->output);
    }
    write_some(STDERR_FILENO, &channel->errors.data);
    bool written = write_some(STDOUT_FILENO, &relay->output);
    if (!written && errno != EPIPE)
        error_set(&relay->result.error, "cannot write the output (%s), so the job is stopped",
                  strerror(errno));
    return written;
}

static void wait_and_read_input(struct link_relay *relay)
{
    struct channel *channel = &relay->channel;
    bool has_output = relay->output.length + channel->output.data.length > 0;
    struct pollfd fds[3 + STREAM_FDS] = {
        {may_read_input(channel) ? STDIN_FILENO : -1, POLLIN},
        {has_output && channel->state != CHANNEL_STARTING ? STDOUT_FILENO : -1, POLLOUT},
        {channel->errors.data.length > 0 ? STDERR_FILENO : -1, POLLOUT}};
    channel_watch(channel, fds + 3);
    session_wait(relay->session,
                 (struct wakeup){clock_now() + TICK, fds, .fd_count = COUNT_OF(fds)});
    if (fds[0].revents)
        read_input(channel);
}

/* False if the relay is to hang up, since a signal cannot be passed on. */
static bool pass_signals(struct link_relay *relay)
{
    struct channel *channel = &relay->channel;
    int number = interrupt_consume();
    relay->last_signal = number ? number : relay->last_signal;
    if (number && !(relay->wrapper && relay->wrapper->greeted && channel->state == CHANNEL_RUNNING))
        return false;
    if (number)
        signal_job(relay, attachment_signal_for(number, ++relay->signal_count));
    if (channel_is_held_up(channel)) /* the answer is behind the output */
        relay->signal_by = clock_now() + SIGNAL_TIMEOUT;
    bool failed = channel->script == SCRIPT_FAILED ||
                  (channel->script == SCRIPT_RUNS && clock_now() > relay->signal_by);
    if (!failed || channel->state != CHANNEL_RUNNING)
        return true;
    attachment_explain_lost_signal(relay->wrapper, &relay->result.error);
    return false;
}

static bool has_work(const struct link_relay *relay)
{
    const struct channel *channel = &relay->channel;
    bool has_started = relay->wrapper ? relay->wrapper->greeted : channel->state == CHANNEL_RUNNING;
    if (channel->state <= CHANNEL_RUNNING)
        return has_started || clock_now() < relay->start_by;
    size_t unwritten =
        relay->output.length + channel->output.data.length + channel->errors.data.length;
    return unwritten > 0;
}

static int status_of_command(const struct channel *channel)
{
    return channel->state == CHANNEL_ENDED ? channel->status : ATTACH_SSH_FAILED;
}

static int status_of_job(struct link_relay *relay)
{
    struct attachment *wrapper = relay->wrapper;
    if (!wrapper->greeted) {
        attachment_explain(wrapper, &relay->result.error);
        return -1;
    }
    if (relay->channel.state != CHANNEL_ENDED)
        error_set(&relay->result.error, "the connection to %s was lost, and the job ends with it",
                  wrapper->host);
    return wrapper->finished ? status_of_command(&relay->channel) : ATTACH_SSH_FAILED;
}

static int follow(struct link_relay *relay)
{
    struct channel *channel = &relay->channel;
    while (has_work(relay)) {
        wait_and_read_input(relay);
        channel_step(channel);
        if (channel->state == CHANNEL_REFUSED)
            break;
        if (!pass_output(relay))
            return interrupt_status(SIGPIPE);
        if (channel->with_terminal && channel->state == CHANNEL_RUNNING)
            follow_size(relay);
        if (!pass_signals(relay))
            return interrupt_status(relay->last_signal);
    }
    return relay->wrapper ? status_of_job(relay) : status_of_command(channel);
}

static bool run(struct link_relay *relay, struct link *link,
                const struct channel_settings *settings, const char *command, bool with_terminal)
{
    struct termios before;
    char *modes = NULL;
    if (with_terminal && tcgetattr(STDIN_FILENO, &before) == 0) {
        struct termios raw = before;
        cfmakeraw(&raw);
        tcsetattr(STDIN_FILENO, TCSADRAIN, &raw);
        relay->size = terminal_size();
        modes = describe_modes(&before, relay->size);
    }
    channel_start(&relay->channel, link, settings, command, modes);
    relay->start_by = clock_now() + ATTACHMENT_START_SECONDS;
    struct sigaction on_broken_pipe; /* a job goes on when nobody reads its errors */
    sigaction(SIGPIPE, &(struct sigaction){.sa_handler = SIG_IGN}, &on_broken_pipe);
    relay->result.status = follow(relay);
    sigaction(SIGPIPE, &on_broken_pipe, NULL);
    if (modes)
        tcsetattr(STDIN_FILENO, TCSADRAIN, &before);
    bool ran = relay->channel.state != CHANNEL_REFUSED;
    channel_finish(&relay->channel);
    buffer_clear(&relay->output);
    free(modes);
    return ran;
}

bool link_relay_run(struct session *session, const char *host, const char *command,
                    bool with_terminal, struct attachment *wrapper, struct relay_result *result)
{
    const struct target *target = remote_target(poller_remote(session->poller), host);
    struct link *link = poller_idle_link(session->poller, host);
    struct channel_settings settings = {0};
    struct link_relay relay = {.session = session, .wrapper = wrapper};
    bool ran = link &&
               attach_channel_settings(poller_transport(session->poller), &target->destination,
                                       &settings) &&
               run(&relay, link, &settings, command, with_terminal);
    strings_free(&settings.variables);
    if (ran)
        *result = relay.result;
    return ran;
}
