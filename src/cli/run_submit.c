/*
 * `run --detach` for a job that may have to wait. The command keeps its terminal while it tries to
 * start or store the job, and only then learns whether the job has to wait on this machine. By then
 * it has threads and cannot fork. So it forks a standby first, which ends unless it gets the job.
 */
#include <errno.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "gpufind/base/file.h"
#include "gpufind/base/interrupt.h"
#include "gpufind/cli/output.h"
#include "gpufind/cli/run.h"
#include "gpufind/session/detach.h"
#include "gpufind/transport/socket.h"

enum { MAX_MESSAGE_BYTES = 1 << 16 };

/* The lines that the standby gets. The ids of the jobs of --after follow, and then an empty line.
 */
enum { LINE_OBSTACLE, LINE_RECORD_HOST, LINE_FIRST_ID };

struct job_description run_describe_pending(const struct run *run, const char *host,
                                            const char *obstacle)
{
    struct job_description description =
        job_describe(&run->job, &run->setup, &(struct assignment){.host = (char *)host});
    description.client = job_client_name();
    description.obstacle = xstrdup(obstacle);
    return description;
}

static int write_record(struct run *run)
{
    after_record(&run->after, run->job.id,
                 run_describe_pending(run, run->record_host, run->obstacle));
    run_renew_record(run);
    if (run->after.answer != PENDING_KEPT)
        return output_fail(
            EXIT_UNREAD,
            "the job has to wait in the background, since %s, but cannot write its "
            "record on %s from there; put your key in an agent, or leave out --detach",
            run->obstacle, run->record_host);
    run_print_pending(run, &run->after.description, false);
    return EXIT_MET;
}

/* In the background. What gpufind says there becomes the log of a job that never starts. */
static _Noreturn void stay_pending(struct run *run, struct detach *detach)
{
    int status = run_find_earlier(run);
    if (status == EXIT_MET)
        status = run_read_project(run, true);
    if (status == EXIT_MET)
        status = write_record(run);
    status = command_own_status(&command_run, status);
    detach_release(detach, status);
    off_t unseen = lseek(STDERR_FILENO, 0, SEEK_END);
    run->setup.waited = true;
    if (status == EXIT_MET)
        status = run_start_after_earlier(run);
    struct buffer said = {0};
    if (lseek(STDERR_FILENO, unseen, SEEK_SET) == unseen)
        file_read_descriptor(STDERR_FILENO, MAX_MESSAGE_BYTES, &said, &(struct error){0});
    detach_exit(detach, run_end_record(run, status, text_trim(buffer_detach(&said))));
}

static int wait_in_background(struct run *run)
{
    FILE *messages = tmpfile();
    if (!messages)
        return output_fail(EXIT_USAGE, "cannot make a temporary file: %s", strerror(errno));
    struct detach detach;
    struct error error;
    enum detach_side side = detach_start(&detach, "gpufind-run", fileno(messages), -1, &error);
    if (side == DETACH_COPY)
        stay_pending(run, &detach);
    fclose(messages);
    if (side != DETACH_CALLER)
        return output_fail(EXIT_USAGE, "%s", error.text);
    if (detach.status != EXIT_MET) /* otherwise they only repeat the command's own notes */
        fputs(detach.said, stderr);
    else
        output_note("the job waits on this machine, which has to stay awake, since %s",
                    run->obstacle);
    free(detach.said);
    return detach.status;
}

static _Noreturn void stand_by(struct run *run, int fd)
{
    interrupt_catch(); /* it has to live to tell what became of the job */
    struct buffer text = {0};
    for (struct pollfd input = {.fd = fd, .events = POLLIN};
         poll(&input, 1, -1) < 0 || socket_receive(fd, &text);)
        continue;
    if (!text_has(buffer_text(&text), "\n\n"))
        _exit(EXIT_MET);
    struct strings lines = {0};
    strings_split(&lines, text.data, "\n");
    run->obstacle = lines.items[LINE_OBSTACLE];
    run->record_host = lines.items[LINE_RECORD_HOST];
    /* Not their names, one of which may mean this job by now. */
    run->options->after =
        (struct strings){lines.items + LINE_FIRST_ID, lines.count - LINE_FIRST_ID};
    int status = run_check_interrupt();
    _exit(command_own_status(&command_run, status == EXIT_MET ? wait_in_background(run) : status));
}

static void hand_over(const struct run *run, int fd)
{
    struct buffer text = {0};
    buffer_format(&text, "%s\n%s\n", run->obstacle, run->record_host);
    for (size_t i = 0; i < run->after.jobs.count; i++)
        buffer_format(&text, "%s\n", run->after.jobs.items[i].id);
    buffer_add(&text, "\n");
    socket_set_blocking(fd, true);
    socket_send(fd, &text);
    buffer_clear(&text);
}

static int await_standby(pid_t standby)
{
    int ending = 0;
    while (waitpid(standby, &ending, 0) < 0 && errno == EINTR)
        continue;
    return WIFEXITED(ending) ? WEXITSTATUS(ending) : interrupt_status(WTERMSIG(ending));
}

static int start_or_leave(struct run *run)
{
    int status = session_close(&run->after_session, run_find_earlier(run));
    if (status != EXIT_MET)
        return command_own_status(&command_run, status);
    for (size_t i = 0; i < run->after.jobs.count; i++)
        if (listed_job_is_open(&run->after.jobs.items[i]))
            strings_add(&run->awaited, run->after.jobs.items[i].id);
    run->submits = true;
    return run_start(run);
}

int run_submit(struct run *run)
{
    int ends[2] = {-1, -1};
    fflush(NULL);
    pid_t standby = socket_pair(ends) ? fork() : -1;
    if (standby < 0)
        return command_own_status(
            &command_run, output_fail(EXIT_USAGE, "cannot start a process: %s", strerror(errno)));
    socket_close(&ends[standby == 0]);
    if (standby == 0)
        stand_by(run, ends[0]);
    int status = start_or_leave(run);
    bool hands_over = status == EXIT_MET && run->obstacle;
    if (hands_over)
        hand_over(run, ends[1]);
    socket_close(&ends[1]);
    int standby_status = await_standby(standby);
    after_free(&run->after);
    strings_free(&run->awaited);
    free(run->record_host);
    return hands_over ? standby_status : status;
}
