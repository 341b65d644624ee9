#include "gpufind/job/control.h"

#include <math.h>
#include <string.h>

#include "gpufind/base/text.h"
#include "gpufind/executor/executors.h"

extern const char embedded_job_record_sh[];
extern const char embedded_job_control_sh[];

void job_begin_call(struct task *task, const struct remote *remote, const char *host,
                    const char *function)
{
    buffer_add(&task->functions, embedded_job_record_sh);
    buffer_add(&task->functions, embedded_job_control_sh);
    executor_of_host(remote, host)->add_functions(&task->functions);
    strings_add_each(&task->call, "with_records", function, NULL);
}

static void send_call(struct task *task, const struct remote *remote, const char *host,
                      const char *function, const char *argument, const struct strings *jobs)
{
    job_begin_call(task, remote, host, function);
    strings_add(&task->call, argument);
    strings_extend(&task->call, jobs);
    remote_send(remote, host, task);
}

void job_ask_statuses(struct task *task, const struct remote *remote, const char *host,
                      const struct strings *jobs, bool ask_scheduler)
{
    bool asks = ask_scheduler && executor_of_host(remote, host)->scheduler;
    send_call(task, remote, host, "show_jobs", asks ? "yes" : "", jobs);
}

static enum listed_state state_of(const char *word, const struct listed_job *job)
{
    enum { EXIT_INTERRUPTED = 130 };
    if (text_equal(word, "queued"))
        return LISTED_WAITING;
    if (text_equal(word, "running"))
        return LISTED_RUNNING;
    if (text_equal(word, "lost") || job->never)
        return job->stopping ? LISTED_KILLED : LISTED_LOST;
    if (!text_equal(word, "ended") || job->status == UNKNOWN)
        return LISTED_UNKNOWN;
    if (job->stopping || job->status == EXIT_INTERRUPTED)
        return LISTED_KILLED;
    return job->status == 0 ? LISTED_SUCCEEDED : LISTED_FAILED;
}

bool job_parse_status(const char *line, double offset, struct listed_job *job)
{
    static struct pattern form = {.source = "^[a-z0-9-]{1,64} ([a-z]+)(?: (\\d+)(?: (\\d+) "
                                            "(\\d{1,3}))?)?( killed( time)?)?( restarted)?$"};
    struct match match;
    if (!pattern_match(&form, line, &match))
        return false;
    struct label word = units_label("%.*s", (int)match.length[1], match.start[1]);
    job->started = job_parse_time(match.start[2], offset);
    job->ended = job_parse_time(match.start[3], offset);
    job->status = match_number(&match, 4);
    job->stopping = match.start[5] != NULL;
    job->timed_out = match.start[6] != NULL;
    job->restarted = match.start[7] != NULL;
    job->never = text_equal(word.text, "never");
    job->state = state_of(word.text, job);
    return true;
}

struct job_statuses job_read_statuses(const struct task *task, double now)
{
    double host_now = job_parse_time(sections_find(&task->output, "now"), 0);
    struct job_statuses statuses = {.offset = host_now > 0 ? now - host_now : NAN};
    strings_split(&statuses.lines, task->ran ? sections_find(&task->output, "jobs") : NULL, "\r\n");
    for (size_t i = 0; i < statuses.lines.count; i++) {
        const char *line = statuses.lines.items[i];
        lookup_add(&statuses.by_id, units_label("%.*s", (int)strcspn(line, " "), line).text, i);
    }
    return statuses;
}

bool job_find_status(const struct job_statuses *statuses, const char *id, struct listed_job *job)
{
    size_t at = 0;
    return lookup_find(&statuses->by_id, id, &at) &&
           job_parse_status(statuses->lines.items[at], statuses->offset, job);
}

void job_statuses_free(struct job_statuses *statuses)
{
    strings_free(&statuses->lines);
    lookup_free(&statuses->by_id);
}

void job_signal(struct task *task, const struct remote *remote, const char *host,
                const struct strings *jobs, const char *signal)
{
    send_call(task, remote, host, "signal_jobs", signal, jobs);
}

char *job_signal_script(const struct remote *remote, const char *host, const char *id,
                        const char *signal)
{
    struct task task = {0};
    job_begin_call(&task, remote, host, "signal_jobs");
    strings_add_each(&task.call, signal, id, NULL);
    char *call = strings_join_quoted(&task.call);
    char *script = xformat("%s%s\n", task.functions.data, call);
    free(call);
    task_clear(&task);
    return script;
}

void job_stop_leftovers(struct task *task, const struct remote *remote, const char *host,
                        const char *id)
{
    send_call(task, remote, host, "stop_leftovers", id, &(struct strings){0});
}

bool job_was_signalled(const struct task *task)
{
    return task->ran && sections_find(&task->output, "sent");
}
