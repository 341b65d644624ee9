#include <unistd.h>

#include "gpufind/base/escapes.h"
#include "gpufind/base/file.h"
#include "gpufind/cli/command.h"
#include "gpufind/cli/job_search.h"
#include "gpufind/cli/output.h"
#include "gpufind/job/log.h"

static const double MAX_PAUSE = 1;

struct logs_options {
    struct session_options session;
    bool follow;
};

enum progress { LOG_AT_END, LOG_MISSING, LOG_NO_ANSWER, LOG_UNWANTED };

struct reader {
    struct session *session;
    long offset;
    struct buffer unwritten;
    struct error error; /* why there was no answer */
};

/* A pipe gets the bytes as they are. False once nobody reads them. */
static bool write_out(struct buffer *bytes)
{
    struct buffer shown = {0};
    if (isatty(STDOUT_FILENO)) {
        escapes_filter(bytes, &shown);
    } else {
        shown = *bytes;
        *bytes = (struct buffer){0};
    }
    bool written = output_is_quiet() || file_write_all(STDOUT_FILENO, shown.data, shown.length);
    buffer_clear(&shown);
    return written;
}

static enum progress read_to_end(struct reader *reader, const struct listed_job *job)
{
    for (;;) {
        struct task task = {0};
        job_log_ask(&task, poller_remote(reader->session->poller), job->host, job->id,
                    reader->offset);
        job_search_await(reader->session, &task);
        size_t before = reader->unwritten.length;
        long size = job_log_read(&task, &reader->unwritten);
        long received = (long)(reader->unwritten.length - before);
        bool ran = task.ran;
        reader->error = task.error;
        task_clear(&task);
        if (size == UNKNOWN)
            return ran ? LOG_MISSING : LOG_NO_ANSWER;
        if (!write_out(&reader->unwritten))
            return LOG_UNWANTED;
        if (size < reader->offset) {
            output_note("the log has become shorter; reading it from the start");
            reader->offset = 0;
            continue;
        }
        reader->offset += received;
        if (received == 0 || reader->offset >= size)
            return LOG_AT_END;
    }
}

static int explain(enum progress progress, const struct reader *reader,
                   const struct listed_job *job)
{
    if (progress == LOG_NO_ANSWER)
        return output_fail(EXIT_UNREAD, "%s: %s", job->host, reader->error.text);
    if (progress == LOG_UNWANTED)
        return output_fail(EXIT_USAGE, "cannot write the log; is the disk full?");
    if (progress != LOG_MISSING)
        return EXIT_MET;
    if (job->state == LISTED_WAITING || (job->pending && listed_job_is_open(job))) {
        output_note("job %s has not started; -f waits for it", job->id);
        return EXIT_MET;
    }
    if (!job->log)
        return output_fail(
            EXIT_UNMET, "the record of job %s does not name its log; look in gpufind-logs/ on %s",
            job->id, job->host);
    return output_fail(EXIT_UNMET, "job %s has no log: %s cannot read '%s'", job->id, job->host,
                       job->log);
}

/* The state is taken before the log, so that the last reading comes after the job's end. */
static int print_log(struct session *session, struct listed_jobs *jobs, bool follow)
{
    struct job_follower follower = job_follower_new(session, jobs);
    struct reader reader = {.session = session};
    const struct listed_job *job = &jobs->items[0];
    enum progress progress = read_to_end(&reader, job);
    bool refused = false;
    while (follow && !refused && progress != LOG_UNWANTED &&
           (listed_job_is_open(job) || progress == LOG_NO_ANSWER)) {
        job_follower_pause(&follower, MAX_PAUSE);
        refused = !job_follower_refresh(&follower);
        if (!refused && !follower.told_silence)
            progress = read_to_end(&reader, job);
    }
    buffer_clear(&reader.unwritten);
    return refused ? EXIT_UNREAD : explain(progress, &reader, job);
}

static int run(void *given, const struct operands *operands)
{
    const struct logs_options *options = given;
    if (operands->words.count > 1)
        return output_fail(EXIT_USAGE, "logs shows one job; give one id or name");
    struct session session;
    struct listed_jobs jobs = {0};
    int status = job_search_open(&session, &options->session);
    if (status == EXIT_MET)
        status = job_search_find(&session, &operands->words, &jobs);
    if (status == EXIT_MET)
        status = print_log(&session, &jobs, options->follow);
    listed_jobs_free(&jobs);
    return session_close(&session, status);
}

#define AT(member) offsetof(struct logs_options, member)

static const struct option_spec specs[] = {
    {"follow", 'f', NULL, OPTION_FLAG, AT(follow), "go on until the job ends"},
};

static const struct command_options groups[] = {
    {&(const struct option_group){OPTION_SPECS(specs)}, 0, HELP_EXPLAINS},
    {&hosts_group, AT(session), HELP_EXPLAINS},
    {NULL},
};

const struct command command_logs = {
    .name = "logs",
    .usage = "[OPTION...] JOB",
    .summary = "print a job's output; JOB is its id, the start of that, or its name",
    .examples = "gpufind run --detach --name baseline -- python train.py\n"
                "gpufind logs -f baseline\n",
    .operands = OPERANDS_OWN,
    .yields_to_host = true,
    .options_size = sizeof(struct logs_options),
    .options = groups,
    .run = run,
};
