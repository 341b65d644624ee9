#include "gpufind/job/control.h"

#include "gpufind/base/text.h"
#include "gpufind/job/executors.h"

extern const char embedded_job_record_sh[];
extern const char embedded_job_control_sh[];

static void send_call(struct task *task, const struct remote *remote, const char *host,
                      const char *function, const char *argument, const struct strings *jobs)
{
    buffer_add(&task->functions, embedded_job_record_sh);
    buffer_add(&task->functions, embedded_job_control_sh);
    executor_of_host(remote, host)->add_functions(&task->functions);
    strings_add_each(&task->call, "with_records", function, argument, NULL);
    strings_extend(&task->call, jobs);
    remote_send(remote, host, task);
}

void job_ask_status(struct task *task, const struct remote *remote, const char *host,
                    const struct strings *ids, const struct strings *logs, bool ask_scheduler)
{
    bool asks = ask_scheduler && executor_of_host(remote, host)->scheduler;
    struct strings jobs = {0};
    for (size_t i = 0; i < ids->count; i++)
        strings_adopt(&jobs, xformat("%s=%s", ids->items[i], logs->items[i]));
    send_call(task, remote, host, "show_jobs", asks ? "yes" : "", &jobs);
    strings_free(&jobs);
}

/* `words` are "ID STATE START END STATUS". `offset` turns the host's times into ours. */
static struct job_status parse_status(const struct strings *words, double offset)
{
    static const char *const names[RECORD_UNREADABLE] = {"queued", "running", "ended", "lost",
                                                         "never"};
    int state = text_position(words->items[1], names, COUNT_OF(names));
    bool complete = words->count == 5;
    return (struct job_status){
        .id = xstrdup(words->items[0]),
        .state = state < 0 || (state == RECORD_ENDED && !complete) ? RECORD_UNREADABLE
                                                                   : (enum record_state)state,
        .started = words->count > 2 ? strtod(words->items[2], NULL) / 1000 + offset : 0,
        .ended = complete ? strtod(words->items[3], NULL) / 1000 + offset : 0,
        .exit_status = complete ? units_leading_number(words->items[4]) : UNKNOWN,
    };
}

struct job_statuses job_read_status(const struct task *task, double now)
{
    struct job_statuses statuses = {0};
    struct strings lines = {0};
    strings_split(&lines, task->ran ? sections_find(&task->output, "jobs") : NULL, "\r\n");
    double offset = now - strtod(text_or(sections_find(&task->output, "now"), "0"), NULL) / 1000;
    for (size_t i = 0; i < lines.count; i++) {
        struct strings words = {0};
        strings_split(&words, lines.items[i], " ");
        if (words.count >= 2)
            *APPEND(statuses.items, statuses.count) = parse_status(&words, offset);
        strings_free(&words);
    }
    strings_free(&lines);
    return statuses;
}

void job_statuses_free(struct job_statuses *statuses)
{
    for (size_t i = 0; i < statuses->count; i++)
        free(statuses->items[i].id);
    free(statuses->items);
    *statuses = (struct job_statuses){0};
}

void job_signal(struct task *task, const struct remote *remote, const char *host,
                const struct strings *jobs, const char *signal)
{
    send_call(task, remote, host, "signal_jobs", signal, jobs);
}

bool job_was_signalled(const struct task *task)
{
    return task->ran && sections_find(&task->output, "sent");
}
