#include "gpufind/job/relay.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "gpufind/base/clock.h"
#include "gpufind/base/file.h"
#include "gpufind/base/interrupt.h"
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
    const char *id;
    bool greeted;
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
    relay->greeted = true;
    buffer_drop_front(received, (size_t)(end + 1 - received->data));
}

/*
 * Writes what was received, without the wrapper's heartbeats. What may be the start of one is kept
 * back while there is `more` to come.
 */
static bool write_output(struct relay *relay, bool more)
{
    struct label heartbeat = units_label("\036%s", relay->greeting.text);
    size_t length = strlen(heartbeat.text);
    const char *start = buffer_text(&relay->received);
    const char *end = start + relay->received.length;
    bool written = true;
    for (const char *at; (at = memmem(start, (size_t)(end - start), heartbeat.text, length));
         start = at + length)
        written = written && file_write_all(STDOUT_FILENO, start, (size_t)(at - start));
    size_t kept = more ? MIN(length - 1, (size_t)(end - start)) : 0;
    while (kept > 0 && memcmp(end - kept, heartbeat.text, kept) != 0)
        kept--;
    written = written && file_write_all(STDOUT_FILENO, start, (size_t)(end - start) - kept);
    buffer_drop_front(&relay->received, relay->received.length - kept);
    return written;
}

/* False at the end of the output. */
static bool pass_output(struct relay *relay)
{
    bool open = socket_receive(relay->fd, &relay->received);
    if (!relay->greeted)
        find_greeting(relay);
    if (!relay->greeted)
        return open && relay->received.length < MAX_NOISE;
    return write_output(relay, open) && open;
}

/* Without a terminal ssh carries no signals, so they go over the poller's connection. */
static bool pass_signal(struct relay *relay, const char *name)
{
    if (!relay->greeted)
        return false;
    struct task task = {0};
    job_signal(&task, poller_remote(relay->poller), relay->host,
               &(struct strings){(char *[]){(char *)relay->id, NULL}, 1}, name);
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
    while (pass_output(relay) && (relay->greeted || clock_now() < deadline)) {
        poller_step(relay->poller, clock_now() + 0.5, relay->fd);
        int number = interrupt_consume();
        if (number && !pass_signal(relay, signal_for(relay, number))) {
            attach_hang_up(&relay->ssh); /* the wrapper ends the job when it notices that */
            if (relay->greeted)
                error_set(error,
                          "the signal did not reach the job; if it still runs on %s, stop it with: "
                          "gpufind kill %s",
                          relay->host, relay->id);
            return interrupt_status(number);
        }
    }
    if (relay->greeted) {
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
    relay->greeted = true;
    while (child_is_running(&relay->ssh)) {
        poller_step(relay->poller, clock_now() + 0.05, -1);
        int number = interrupt_consume();
        if (number && number != SIGINT)
            pass_signal(relay, "TERM");
    }
    return child_wait(&relay->ssh);
}

/* The staged wrapper's path, as a word for sh that needs no single quotes; NULL if it is odd. */
static char *wrapper_path(const struct relay *relay, const char *answer)
{
    if (text_equal(answer, "home"))
        return xformat("\"$HOME\"/" JOB_RECORDS "/%s.sh", relay->id);
    return text_made_of(answer, TEXT_ALPHANUMERIC "/._-") ? xstrdup(answer) : NULL;
}

static int attach(struct relay *relay, const struct destination *destination, const char *path,
                  bool direct, struct error *error)
{
    int ends[2] = {-1, -1};
    if (interrupt_pending())
        return interrupt_status(interrupt_consume());
    if (!direct && !socket_pair(ends)) {
        error_set(error, "cannot make a socket: %s", strerror(errno));
        return -1;
    }
    poller_release_session(relay->poller, relay->host);
    /* Every login shell, csh and fish too, reads this alike. */
    char *command = xformat("exec sh -c 'GPUFIND_WRAPPER=%s exec sh %s'", relay->id, path);
    bool started = attach_command(
        poller_transport(relay->poller), destination, command, relay->with_terminal,
        (int[]){STDIN_FILENO, direct ? STDOUT_FILENO : ends[1], STDERR_FILENO}, &relay->ssh, error);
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
    buffer_format(&task.functions, "remove_wrapper() { rm -f %s; }\n", path);
    strings_add(&task.call, "remove_wrapper");
    remote_send(poller_remote(relay->poller), relay->host, &task);
    run_until_done(relay->poller, &task);
    task_clear(&task);
}

struct relay_result relay_run(struct poller *poller, struct launch *launch, const struct job *job,
                              bool with_terminal)
{
    struct relay relay = {.poller = poller,
                          .id = job->id,
                          .host = launch->assignment->host,
                          .greeting = text_random(),
                          .ssh = CHILD_NONE,
                          .fd = -1,
                          .with_terminal = with_terminal};
    const struct destination *destination = &remote_target(launch->remote, relay.host)->destination;
    bool direct = with_terminal && destination_is_local(destination);
    poller_focus(poller, relay.host);
    launch_staged(launch, job, direct ? "" : relay.greeting.text, with_terminal);
    run_until_done(poller, &launch->task);

    struct launch_answer staged;
    struct relay_result result = {.status = -1};
    char *path = NULL;
    if (launch_finish(launch, &staged, &result.error) &&
        !(path = wrapper_path(&relay, staged.path)))
        error_set(&result.error, "%s did not say where it put the job; try --detach", relay.host);
    if (path)
        result.status = attach(&relay, destination, path, direct, &result.error);
    if (path && !relay.greeted)
        remove_staged_wrapper(&relay, path);
    result.started = relay.greeted;
    free(path);
    socket_close(&relay.fd);
    buffer_clear(&relay.received);
    launch_answer_free(&staged);
    return result;
}
