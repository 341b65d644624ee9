#include "gpufind/job/attach/shell.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "gpufind/base/clock.h"
#include "gpufind/base/file.h"
#include "gpufind/base/interrupt.h"
#include "gpufind/base/text.h"
#include "gpufind/job/attach/link_relay.h"
#include "gpufind/job/attach/ports.h"
#include "gpufind/transport/attach.h"

extern const char embedded_job_record_sh[];
extern const char embedded_job_control_sh[];
extern const char embedded_job_devices_sh[];
extern const char embedded_job_leftovers_sh[];
extern const char embedded_job_time_limit_sh[];
extern const char embedded_shell_login_sh[];
extern const char embedded_shell_keeper_sh[];
extern const char embedded_shell_enter_sh[];

void shell_add_keeper(struct strings *words, struct strings *exports)
{
    strings_adopt(exports, xformat("GPUFIND_KEEPER=%s%s%s%skeep_shell\n", embedded_job_devices_sh,
                                   embedded_job_leftovers_sh, embedded_shell_login_sh,
                                   embedded_shell_keeper_sh));
    strings_add_each(words, "/bin/sh", "-c", "eval \"$GPUFIND_KEEPER\"", "gpufind-shell", NULL);
}

/* A command that runs the script, and that every login shell, csh and fish too, reads alike. */
static char *as_one_line(const char *script)
{
    struct buffer line = {0};
    buffer_add(&line, "exec /bin/sh -c 'eval \"$(printf \"$1\")\"' gpufind-shell '");
    for (const char *at = script; *at; at++)
        buffer_format(
            &line, strchr(TEXT_ALPHANUMERIC " \"#$&()*+,./:;<=>?@[]_{|}-", *at) ? "%c" : "\\%03o",
            (unsigned char)*at);
    buffer_add(&line, "'");
    return buffer_detach(&line);
}

static char *enter_command(const struct listed_job *job, const struct target *target)
{
    struct buffer script = {0};
    buffer_format(&script, "%s%s%s%s%s%s%s", embedded_job_record_sh, embedded_job_control_sh,
                  embedded_job_devices_sh, embedded_job_leftovers_sh, embedded_job_time_limit_sh,
                  embedded_shell_login_sh, embedded_shell_enter_sh);
    char *lease =
        xformat("%s/%s", target->group->settings.claim_folder, text_or(job->description.lease, ""));
    buffer_add_assignment(&script, "gpufind_id", job->id);
    buffer_add_call(&script, "with_records", "enter_job", job->id,
                    text_or(job->description.directory, "~"), lease, NULL);
    char *command = as_one_line(script.data);
    free(lease);
    buffer_clear(&script);
    return command;
}

/* A shell on this machine shares the terminal, so its Ctrl-C comes here too. */
static int await_exit(struct session *session, struct child *ssh)
{
    while (child_is_running(ssh)) {
        session_wait(session, (struct wakeup){.until = clock_now() + 0.1});
        int number = interrupt_consume();
        if (number && number != SIGINT) {
            attach_hang_up(ssh);
            return interrupt_status(number);
        }
    }
    return child_wait(ssh);
}

static int log_in(struct session *session, const struct target *target, const char *command,
                  struct error *error)
{
    poller_release_session(session->poller, target->name);
    struct child ssh = CHILD_NONE;
    bool started =
        attach_command(poller_transport(session->poller), &target->destination, command, true,
                       (int[]){STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}, &ssh, error);
    return started ? await_exit(session, &ssh) : -1;
}

/* A tmux that is cut off leaves the terminal on its other screen, and reporting the mouse. */
static void reset_terminal(void)
{
    static const char reset[] = "\033[?1000l\033[?1002l\033[?1003l\033[?1004l\033[?1006l\033[?2004l"
                                "\033[?1049l\033[?25h\033[m\033[r\033[999H\n";
    file_write_all(STDOUT_FILENO, reset, sizeof reset - 1);
}

int shell_enter(struct session *session, const struct listed_job *job,
                const struct port_list *ports, struct error *error)
{
    const struct target *target = remote_target(poller_remote(session->poller), job->host);
    interrupt_catch();
    poller_pause(session->poller, true);
    struct ports forwarded = {0};
    ports_open(&forwarded, ports, session, job->host, job->id);
    char *command = enter_command(job, target);
    struct relay_result result;
    int status = link_relay_run(session, job->host, command, true, NULL, &result)
                     ? result.status
                     : log_in(session, target, command, error);
    if (status == ATTACH_SSH_FAILED)
        reset_terminal();
    ports_close(&forwarded);
    free(command);
    return status;
}
