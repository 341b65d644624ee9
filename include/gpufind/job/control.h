/* Asks a host how its jobs stand, and signals them. Each function sends one task. */
#ifndef GPUFIND_JOB_CONTROL_H
#define GPUFIND_JOB_CONTROL_H

#include "gpufind/base/lookup.h"
#include "gpufind/fleet/listed_job.h"
#include "gpufind/remote/remote.h"

/* The lines of status in a host's answer. */
struct job_statuses {
    struct strings lines;
    struct lookup by_id;
    double offset; /* turns the host's times into ours; NAN if its clock could not be read */
};

/*
 * Each of `jobs` is ID=LOG, since the log tells of a job whose record is gone. Without
 * `ask_scheduler`, a scheduler is spared the question, and no job of its counts as gone.
 */
void job_ask_statuses(struct task *task, const struct remote *remote, const char *host,
                      const struct strings *jobs, bool ask_scheduler);
/* The answer of a task that is done; empty if none came. `now` is the wall time of its arrival. */
struct job_statuses job_read_statuses(const struct task *task, double now);
/* As job_parse_status, for the line of the job `id`. */
bool job_find_status(const struct job_statuses *statuses, const char *id, struct listed_job *job);
void job_statuses_free(struct job_statuses *statuses);

/* Sets the job's state, status and times from a line. False if that is no status. */
bool job_parse_status(const char *line, double offset, struct listed_job *job);

/* Begins a task that calls `function` among the records. Add its arguments, and send it. */
void job_begin_call(struct task *task, const struct remote *remote, const char *host,
                    const char *function);

/*
 * The one way to signal jobs, by their ids. `signal` is a name such as TERM. A job that gets any
 * but INT counts as killed.
 */
void job_signal(struct task *task, const struct remote *remote, const char *host,
                const struct strings *jobs, const char *signal);
/* The same for one job, as a script that succeeds if the signal is delivered. Sends nothing. */
char *job_signal_script(const struct remote *remote, const char *host, const char *id,
                        const char *signal);
/* Whether the signal of a task that is done was delivered. */
bool job_was_signalled(const struct task *task);
/* Ends the processes that a job has left after its own end. */
void job_stop_leftovers(struct task *task, const struct remote *remote, const char *host,
                        const char *id);

#endif
