#include "gpufind/job/relay.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "gpufind/base/clock.h"
#include "gpufind/base/file.h"
#include "gpufind/base/interrupt.h"
#include "gpufind/base/text.h"
#include "gpufind/base/utf8.h"
#include "gpufind/transport/attach.h"
#include "gpufind/transport/socket.h"

enum { MAX_NOISE = 1 << 20, INTERRUPTS_BEFORE_KILL = 3 };

static const double START_TIMEOUT = 60;

struct relay {
    struct poller *poller;
    const struct launch *launch;
    struct child ssh;
    int fd;
    bool with_terminal;
    struct buffer noise; /* what came before the greeting */
    char *process;       /* "PID BOOT", once it has greeted */
    int interrupts;
};

static void find_greeting(struct relay *relay)
{
    struct buffer *noise = &relay->noise;
    const char *token = relay->launch->greeting;
    const char *found = memmem(buffer_text(noise), noise->length, token, strlen(token));
    const char *end =
        found ? memchr(found, '\n', noise->length - (size_t)(found - noise->data)) : NULL;
    if (!end)
        return;
    relay->process = utf8_clean_bytes(found + strlen(token), (size_t)(end - found) - strlen(token));
    buffer_drop_front(noise, (size_t)(end + 1 - noise->data));
}

/* False at the end of the output. */
static bool pass_output(struct relay *relay)
{
    bool open = socket_receive(relay->fd, &relay->noise);
    if (!relay->process)
        find_greeting(relay);
    if (!relay->process)
        return open && relay->noise.length < MAX_NOISE;
    open = file_write_all(STDOUT_FILENO, relay->noise.data, relay->noise.length) && open;
    buffer_drop_front(&relay->noise, relay->noise.length);
    return open;
}

/* Without a terminal ssh carries no signals, so they go over the probe's connection. */
static bool pass_signal(struct relay *relay, int number)
{
    if (!relay->process)
        return false;
    const char *name = number == SIGINT ? "INT" : "TERM";
    struct strings words = {0};
    strings_split(&words, relay->process, " ");
    struct buffer script = {0};
    launch_add_common(&script, "", false);
    buffer_assign(&script, "started_in", words.count == 2 ? words.items[1] : NULL);
    buffer_format(&script, "[ \"$boot\" = \"$started_in\" ] && signal_job %s %ld && section sent\n",
                  ++relay->interrupts >= INTERRUPTS_BEFORE_KILL ? "KILL" : name,
                  words.count == 2 ? MAX(units_leading_number(words.items[0]), 2) : 2);
    struct task task = {.script = buffer_detach(&script)};
    poller_send(relay->poller, relay->launch->host, &task);
    bool sent = poller_finish(relay->poller, &task) && sections_find(&task.output, "sent");
    task_clear(&task);
    strings_free(&words);
    return sent;
}

static int follow(struct relay *relay, struct error *error)
{
    double deadline = clock_now() + START_TIMEOUT;
    while (pass_output(relay) && (relay->process || clock_now() < deadline)) {
        poller_step(relay->poller, clock_now() + 0.5, relay->fd);
        int number = interrupt_consume();
        if (number && !pass_signal(relay, number)) {
            attach_hang_up(&relay->ssh); /* the wrapper then ends the job */
            return interrupt_status(number);
        }
    }
    if (relay->process) {
        socket_close(&relay->fd);
        return child_wait(&relay->ssh);
    }
    attach_hang_up(&relay->ssh);
    error_set(error, "the job did not start on %s; check that ssh to it works. %.300s",
              relay->launch->host, text_trim(relay->noise.data ? relay->noise.data : (char[]){""}));
    return -1;
}

static void signal_children(pid_t parent)
{
    struct strings command = {0};
    struct child pkill;
    strings_add_each(&command, "pkill", "-P", units_number(parent, "").text, NULL);
    if (child_start_on(&pkill, &command, (int[]){-1, -1, -1}, false))
        child_wait(&pkill);
    strings_free(&command);
}

/* On this machine's own terminal the job needs no relay, and gets Ctrl-C by itself. */
static int wait_on_terminal(struct relay *relay)
{
    while (child_is_running(&relay->ssh)) {
        poller_step(relay->poller, clock_now() + 0.05, -1);
        int number = interrupt_consume();
        if (number && number != SIGINT)
            signal_children(relay->ssh.pid);
    }
    return child_wait(&relay->ssh);
}

static int attach(struct relay *relay, const char *path, bool direct, struct error *error)
{
    int ends[2] = {-1, -1};
    if (!text_made_of(path, TEXT_ALPHANUMERIC "/._-@+")) {
        error_set(error,
                  "the home folder's name on %s is too odd to pass to its shell; use --detach",
                  relay->launch->host);
        return -1;
    }
    if (!direct && !socket_pair(ends)) {
        error_set(error, "cannot make a socket: %s", strerror(errno));
        return -1;
    }
    char *command = xformat("exec sh %s", path);
    const struct target *target = poller_target(relay->poller, relay->launch->host);
    bool started =
        attach_command(poller_transport(relay->poller), &target->destination, command,
                       relay->with_terminal, direct ? STDOUT_FILENO : ends[1], &relay->ssh, error);
    free(command);
    socket_close(&ends[1]);
    relay->fd = ends[0];
    if (!started)
        return -1;
    return direct ? wait_on_terminal(relay) : follow(relay, error);
}

int relay_run(struct poller *poller, const struct launch *launch, bool with_terminal,
              struct error *error)
{
    bool direct =
        with_terminal && destination_is_local(&poller_target(poller, launch->host)->destination);
    struct token token = text_random();
    struct launch greeting = *launch;
    greeting.greeting = direct ? "-" : token.text;
    struct relay relay = {.poller = poller,
                          .launch = &greeting,
                          .ssh = CHILD_NONE,
                          .fd = -1,
                          .with_terminal = with_terminal};
    char *path = NULL;
    int status = -1;
    poller_focus(poller, launch->host);
    if (launch_stage(poller, &greeting, &path, error) == LAUNCH_DONE)
        status = attach(&relay, path, direct, error);
    if (path && !direct && !relay.process) {
        struct buffer script = {0};
        buffer_add(&script, "rm -f ");
        buffer_add_quoted(&script, path);
        struct task task = {.script = buffer_detach(&script)};
        poller_send(poller, launch->host, &task);
        poller_finish(poller, &task);
        task_clear(&task);
    }
    socket_close(&relay.fd);
    buffer_clear(&relay.noise);
    free(relay.process);
    free(path);
    return status;
}
