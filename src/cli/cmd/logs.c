#include <limits.h>
#include <unistd.h>

#include "gpufind/base/clock.h"
#include "gpufind/base/escapes.h"
#include "gpufind/base/file.h"
#include "gpufind/base/hint.h"
#include "gpufind/base/prefix.h"
#include "gpufind/base/utf8.h"
#include "gpufind/cli/command.h"
#include "gpufind/cli/job_search.h"
#include "gpufind/cli/output.h"
#include "gpufind/job/attach/ports.h"
#include "gpufind/job/log.h"
#include "gpufind/view/jobs.h"

static const double MAX_PAUSE = 1;

/* Where to start in a log. */
struct tail {
    long lines;     /* UNKNOWN for all */
    long max_bytes; /* 0 for no limit */
};

/* For -f on a terminal. A progress bar makes one line of any length. */
static const struct tail SCREENFUL = {20, 16 << 10};

struct logs_options {
    struct session_options session;
    struct port_list ports;
    const char *tail;
    bool follow, json;
};

enum progress { LOG_AT_END, LOG_MISSING, LOG_NO_ANSWER, LOG_UNWANTED };

struct reader {
    struct session *session;
    struct tail tail; /* until it has given the offset */
    long offset, skipped;
    bool collects;       /* the bytes stay in `unwritten`, for --json */
    struct label prefix; /* for each line; empty unless the job has several ranks */
    struct buffer unmarked, unwritten;
    enum progress progress;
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

/* False if the host does not answer. */
static bool seek_tail(struct reader *reader, const struct listed_job *job)
{
    struct task task = {0};
    job_log_ask_tail(&task, poller_remote(reader->session->poller), job->host, job->id,
                     reader->tail.lines, reader->tail.max_bytes);
    session_await_task(reader->session, &task);
    bool ran = task.ran;
    reader->error = task.error;
    reader->offset = reader->skipped = job_log_read_tail(&task);
    task_clear(&task);
    if (ran && reader->skipped > 0 && reader->tail.max_bytes > 0)
        output_note("%sstarting near the end of the log; --tail all shows the whole",
                    reader->prefix.text);
    if (ran)
        reader->tail.lines = UNKNOWN;
    return ran;
}

static enum progress read_to_end(struct reader *reader, const struct listed_job *job)
{
    if (reader->tail.lines != UNKNOWN && !seek_tail(reader, job))
        return LOG_NO_ANSWER;
    for (;;) {
        struct task task = {0};
        job_log_ask(&task, poller_remote(reader->session->poller), job->host, job->id,
                    reader->offset);
        session_await_task(reader->session, &task);
        struct buffer *bytes = reader->prefix.text[0] ? &reader->unmarked : &reader->unwritten;
        size_t before = bytes->length;
        long size = job_log_read(&task, bytes);
        long received = (long)(bytes->length - before);
        prefix_lines(&reader->unmarked, reader->prefix.text, false, &reader->unwritten);
        bool ran = task.ran;
        reader->error = task.error;
        task_clear(&task);
        if (size == UNKNOWN)
            return ran ? LOG_MISSING : LOG_NO_ANSWER;
        if (!reader->collects && !write_out(&reader->unwritten))
            return LOG_UNWANTED;
        if (size < reader->offset) {
            output_note("the log has become shorter; reading it from the start");
            reader->offset = reader->skipped = 0;
            if (reader->collects)
                buffer_clear(&reader->unwritten);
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

/* Returns whether there is more to wait for. */
static bool read_parts(struct reader **readers, size_t *count, const struct reader *fresh,
                       const struct listed_job *job, bool skips_silent)
{
    /* A pending job turns out to have ranks once it starts. */
    size_t part_count = listed_job_part_count(job);
    while (*count < part_count)
        *APPEND(*readers, *count) = *fresh;
    bool wants_more = listed_job_is_open(job);
    for (size_t i = 0; i < part_count; i++) {
        struct reader *reader = &(*readers)[i];
        const struct listed_job *part = listed_job_part(job, i);
        if (job->rank_count > 0 && !reader->collects)
            reader->prefix = units_label("%zu: ", i);
        if (!skips_silent || part->state != LISTED_UNKNOWN)
            reader->progress = read_to_end(reader, part);
        if (reader->progress == LOG_UNWANTED)
            return false;
        wants_more = wants_more || reader->progress == LOG_NO_ANSWER;
    }
    return wants_more;
}

/* A job that waits for another has no host yet. Returns whether the ports have been opened. */
static bool open_ports(struct ports *ports, const struct port_list *wanted, struct session *session,
                       const struct listed_job *job)
{
    if (job->pending || !listed_job_is_open(job))
        return false;
    const struct listed_job *first = listed_job_part(job, 0);
    ports_open(ports, wanted, session, first->host, first->id);
    return true;
}

/* JSON holds only UTF-8, so a stray byte becomes U+FFFD. */
static json_t *describe_log(const struct reader *reader, const struct listed_job *part)
{
    const struct buffer *bytes = &reader->unwritten;
    struct buffer text = {0};
    for (size_t at = 0, size = 0; at < bytes->length; at += size) {
        unsigned character = 0;
        size = utf8_decode(bytes->data + at, bytes->length - at, &character);
        utf8_append(&text, bytes->data + at, size, character);
    }
    json_t *log = json_pack("{so sI so}", "host", json_text(listed_job_place(part)),
                            "skipped_bytes", (json_int_t)reader->skipped, "text",
                            json_stringn(buffer_text(&text), text.length));
    buffer_clear(&text);
    return log;
}

/* The state is taken before the log, so that the last reading comes after the job's end. */
static int print_log(struct session *session, struct listed_jobs *jobs,
                     const struct logs_options *options, struct tail tail)
{
    const struct reader fresh = {.session = session, .tail = tail, .collects = options->json};
    struct job_wait wait =
        options->follow ? job_search_begin_wait(session, jobs, MAX_PAUSE) : (struct job_wait){0};
    const struct listed_job *job = &jobs->items[0];
    struct reader *readers = NULL;
    size_t count = 0;
    int status = EXIT_MET;
    struct ports ports = {0};
    bool forwards = open_ports(&ports, &options->ports, session, job);
    while (status == EXIT_MET && read_parts(&readers, &count, &fresh, job, wait.told_silence) &&
           options->follow) {
        status = job_search_await_look(&wait);
        forwards = forwards || open_ports(&ports, &options->ports, session, job);
    }
    follower_free(&wait.follower);
    ports_close(&ports);
    if (!forwards && options->ports.count > 0)
        output_note("job %s is not running, so no port was forwarded", job->id);
    json_t *logs = json_array();
    for (size_t i = 0; i < count; i++) {
        struct reader *reader = &readers[i];
        prefix_lines(&reader->unmarked, reader->prefix.text, true, &reader->unwritten);
        if (options->json)
            json_array_append_new(logs, describe_log(reader, listed_job_part(job, i)));
        else
            write_out(&reader->unwritten);
        if (status == EXIT_MET && i < listed_job_part_count(job))
            status = explain(reader->progress, reader, listed_job_part(job, i));
        buffer_clear(&reader->unmarked);
        buffer_clear(&reader->unwritten);
    }
    if (options->json && status == EXIT_MET) {
        json_t *document = jobs_write(jobs, &(struct snapshot){.time = clock_wall()});
        json_object_update_new(document,
                               json_pack("{so sO}", "id", json_text(job->id), "logs", logs));
        output_json(document);
    }
    json_decref(logs);
    free(readers);
    return status;
}

/* Prints the log of each line's latest try, under a heading. */
static int print_batch(struct session *session, const struct listed_batch *batch,
                       const struct logs_options *options, struct tail tail)
{
    if (options->follow || options->json)
        return output_fail(
            EXIT_USAGE, "-f and --json are for one job; give one of the ids in gpufind jobs%s %.*s",
            hint_options(HINT_HOSTS), ROSTER_SHORT_ID, batch->head.id);
    int worst = EXIT_MET;
    for (const struct listed_line *line = batch->lines; line < batch->lines + batch->count;
         line++) {
        if (!line->job || line->job->state == LISTED_WAITING)
            continue;
        output_line("==> line %ld: %s <==", line->told.number, line->told.command);
        fflush(stdout);
        int status = print_log(session, &(struct listed_jobs){(struct listed_job *)line->job, 1},
                               options, tail);
        worst = MAX(worst, status);
    }
    int status = batch_search_check_whole(batch);
    return MAX(worst, status);
}

/* Leaves in `jobs` the one that was started or submitted last. */
static int find_latest(struct session *session, const struct session_options *options,
                       struct listed_jobs *jobs)
{
    *jobs = (struct listed_jobs){0};
    int status = job_search_open(session, options);
    if (status == EXIT_MET)
        status = job_search_list(session, (struct listing_query){.asks_scheduler = true}, jobs);
    if (status != EXIT_MET)
        return status;
    if (jobs->count == 0)
        return output_fail(EXIT_UNMET, "you have no jobs on the hosts that answered");
    for (; jobs->count > 1; jobs->count--) {
        struct listed_job *last = &jobs->items[jobs->count - 1];
        if (listed_job_time(last) > listed_job_time(jobs->items))
            listed_job_replace(jobs->items, last);
        listed_job_clear(last);
    }
    const struct job_description *job = &jobs->items->description;
    output_note("your latest job is %s: %s", jobs->items->id,
                text_or(job->name, text_or(job->command, "")));
    return EXIT_MET;
}

static int read_tail(const struct logs_options *options, struct tail *tail)
{
    bool starts_late = !options->tail && options->follow && isatty(STDOUT_FILENO);
    *tail = starts_late ? SCREENFUL : (struct tail){UNKNOWN};
    if (!options->tail || text_equal(options->tail, "all") ||
        units_parse_count(options->tail, 0, INT_MAX, &tail->lines, &(struct error){0}))
        return EXIT_MET;
    return output_fail(EXIT_USAGE, "--tail takes a number of lines, or all");
}

static int run(void *given, const struct operands *operands)
{
    const struct logs_options *options = given;
    if (operands->words.count > 1)
        return output_fail(EXIT_USAGE, "logs shows one job; give one id or name");
    if (options->ports.count > 0 && !options->follow)
        return output_fail(EXIT_USAGE,
                           "a port is forwarded only while the log is followed; add -f");
    if (options->json && options->follow)
        return output_fail(
            EXIT_USAGE,
            "--json prints the log as it is now; leave out -f, and first use gpufind wait%s",
            hint_options(HINT_HOSTS));
    struct tail tail;
    if (read_tail(options, &tail) != EXIT_MET)
        return EXIT_USAGE;
    struct session session;
    struct found_jobs found = {0};
    int status = operands->words.count == 0 ? find_latest(&session, &options->session, &found.jobs)
                                            : job_search_open(&session, &options->session);
    if (status == EXIT_MET && operands->words.count > 0)
        status = job_search_select(&session, &operands->words, SEARCH_ANY, &found);
    if (status == EXIT_MET && found.jobs.items->line_counts)
        status =
            print_batch(&session, job_search_batch_of(&found, found.jobs.items), options, tail);
    else if (status == EXIT_MET)
        status = print_log(&session, &found.jobs, options, tail);
    job_search_free(&found);
    return session_close(&session, status);
}

#define AT(member) offsetof(struct logs_options, member)

static const struct option_spec specs[] = {
    {"follow", 'f', NULL, OPTION_FLAG, AT(follow), "go on until the job ends"},
    {"tail", 0, "N", OPTION_TEXT, AT(tail), "the last N lines, or all (20 for -f on a terminal)"},
};

static const struct command_options groups[] = {
    {&(const struct option_group){OPTION_SPECS(specs)}, 0, HELP_EXPLAINS},
    {&json_group, AT(json), HELP_EXPLAINS},
    {&port_group, AT(ports), HELP_EXPLAINS},
    {&hosts_group, AT(session), HELP_EXPLAINS},
    {NULL},
};

const struct command command_logs = {
    .name = "logs",
    .usage = "[OPTION...] [JOB]",
    .summary = "print the output of JOB, which is an id or a name, or of my latest job",
    .examples = "gpufind run --detach --name baseline -- python train.py\n"
                "gpufind logs -f baseline\n"
                "gpufind logs --tail 50\n",
    .operands = OPERANDS_OWN,
    .options_size = sizeof(struct logs_options),
    .options = groups,
    .run = run,
};
