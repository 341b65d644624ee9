#include "gpufind/job/relay.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "gpufind/base/clock.h"
#include "gpufind/base/file.h"
#include "gpufind/base/interrupt.h"
#include "gpufind/base/utf8.h"
#include "gpufind/job/control.h"
#include "gpufind/transport/attach.h"
#include "gpufind/transport/child.h"
#include "gpufind/transport/socket.h"

enum { MAX_NOISE = 1 << 20, INTERRUPTS_BEFORE_KILL = 3 };
static const double START_TIMEOUT = 60;

struct relay {
    struct poller *poller;
    const char *host;
    struct token greeting; /* the wrapper's first word, after which the output is the job's */
    struct child ssh;
    int fd; /* ssh's standard output */
    bool with_terminal;
    struct buffer received;
    struct strings job; /* "PID:BOOT" alone, once the wrapper has greeted */
    int interrupts;
};

static void run_until_done(struct poller *poller, const struct task *task)
{
    while (!task->done)
        poller_step(poller, INFINITY, -1);
}

/* What start-up files printed before the greeting is dropped. */
static void find_greeting(struct relay *relay)
{
    struct buffer *received = &relay->received;
    const char *word = relay->greeting.text;
    const char *found = memmem(buffer_text(received), received->length, word, strlen(word));
    const char *end =
        found ? memchr(found, '\n', received->length - (size_t)(found - received->data)) : NULL;
    if (!end)
        return;
    found += strlen(word);
    char *process = utf8_clean_bytes(found, (size_t)(end - found));
    const char *boot = strchr(process, ':');
    /* Process ids 0 and 1 would mean far more than the job to kill. */
    strings_adopt(&relay->job, xformat("%ld%s", MAX(units_leading_number(text_trim(process)), 2),
                                       boot ? boot : ":unknown"));
    free(process);
    buffer_drop_front(received, (size_t)(end + 1 - received->data));
}

/* False at the end of the output. */
static bool pass_output(struct relay *relay)
{
    bool open = socket_receive(relay->fd, &relay->received);
    if (relay->job.count == 0)
        find_greeting(relay);
    if (relay->job.count == 0)
        return open && relay->received.length < MAX_NOISE;
    open = file_write_all(STDOUT_FILENO, relay->received.data, relay->received.length) && open;
    buffer_drop_front(&relay->received, relay->received.length);
    return open;
}

/* Without a terminal ssh carries no signals, so they go over the poller's connection. */
static bool pass_signal(struct relay *relay, const char *name)
{
    if (relay->job.count == 0)
        return false;
    struct task task = {0};
    job_signal(&task, poller_remote(relay->poller), relay->host, &relay->job, name);
    run_until_done(relay->poller, &task);
    bool sent = job_was_signalled(&task);
    task_clear(&task);
    return sent;
}

static const char *signal_for(struct relay *relay, int number)
{
    if (++relay->interrupts >= INTERRUPTS_BEFORE_KILL)
        return "KILL";
    return number == SIGINT ? "INT" : "TERM";
}

static int follow(struct relay *relay, struct error *error)
{
    double deadline = clock_now() + START_TIMEOUT;
    while (pass_output(relay) && (relay->job.count > 0 || clock_now() < deadline)) {
        poller_step(relay->poller, clock_now() + 0.5, relay->fd);
        int number = interrupt_consume();
        if (number && !pass_signal(relay, signal_for(relay, number))) {
            /* The wrapper then ends the job, unless a ControlMaster keeps the connection open. */
            attach_hang_up(&relay->ssh);
            if (relay->job.count > 0)
                error_set(error,
                          "the signal did not reach %s; if the job still runs there, stop it with: "
                          "pkill -s %ld",
                          relay->host, units_leading_number(relay->job.items[0]));
            return interrupt_status(number);
        }
    }
    if (relay->job.count > 0) {
        socket_close(&relay->fd);
        return child_wait(&relay->ssh);
    }
    attach_hang_up(&relay->ssh);
    error_set(error, "the job did not start on %s; check that ssh to it works. %.300s", relay->host,
              text_trim(relay->received.data ? relay->received.data : (char[]){""}));
    return -1;
}

/* A local job on the user's terminal writes to it directly, and gets Ctrl-C from it. */
static int wait_on_terminal(struct relay *relay)
{
    strings_adopt(&relay->job, xformat("%ld:", (long)relay->ssh.pid));
    while (child_is_running(&relay->ssh)) {
        poller_step(relay->poller, clock_now() + 0.05, -1);
        int number = interrupt_consume();
        if (number && number != SIGINT)
            pass_signal(relay, "TERM");
    }
    return child_wait(&relay->ssh);
}

static int attach(struct relay *relay, const struct destination *destination, const char *path,
                  bool direct, struct error *error)
{
    int ends[2] = {-1, -1};
    if (!text_made_of(path, TEXT_ALPHANUMERIC "/._-@+")) {
        error_set(error,
                  "the home folder's name on %s is too odd to pass to its shell; use --detach",
                  relay->host);
        return -1;
    }
    if (!direct && !socket_pair(ends)) {
        error_set(error, "cannot make a socket: %s", strerror(errno));
        return -1;
    }
    poller_release_session(relay->poller, relay->host);
    char *command = xformat("exec sh %s", path);
    bool started =
        attach_command(poller_transport(relay->poller), destination, command, relay->with_terminal,
                       direct ? STDOUT_FILENO : ends[1], &relay->ssh, error);
    free(command);
    socket_close(&ends[1]);
    relay->fd = ends[0];
    if (!started)
        return -1;
    return direct ? wait_on_terminal(relay) : follow(relay, error);
}

static void remove_staged_wrapper(struct relay *relay, const char *path)
{
    struct task task = {0};
    strings_add_each(&task.call, "rm", "-f", path, NULL);
    remote_send(poller_remote(relay->poller), relay->host, &task);
    run_until_done(relay->poller, &task);
    task_clear(&task);
}

int relay_run(struct poller *poller, struct launch *launch, const struct job *job,
              bool with_terminal, struct error *error)
{
    struct relay relay = {.poller = poller,
                          .host = launch->assignment->host,
                          .greeting = text_random(),
                          .ssh = CHILD_NONE,
                          .fd = -1,
                          .with_terminal = with_terminal};
    const struct destination *destination = &remote_target(launch->remote, relay.host)->destination;
    bool direct = with_terminal && destination_is_local(destination);
    poller_focus(poller, relay.host);
    launch_staged(launch, job, direct ? "" : relay.greeting.text);
    run_until_done(poller, &launch->task);

    struct launch_answer staged;
    int status = -1;
    if (launch_finish(launch, &staged, error) && staged.path)
        status = attach(&relay, destination, staged.path, direct, error);
    if (staged.path && relay.job.count == 0)
        remove_staged_wrapper(&relay, staged.path);
    socket_close(&relay.fd);
    buffer_clear(&relay.received);
    strings_free(&relay.job);
    launch_answer_free(&staged);
    return status;
}
