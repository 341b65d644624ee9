/* Asks a host how its jobs stand, and signals them. Each function sends one task. */
#ifndef GPUFIND_JOB_CONTROL_H
#define GPUFIND_JOB_CONTROL_H

#include "gpufind/poll/remote.h"

enum record_state {
    RECORD_QUEUED,
    RECORD_RUNNING,
    RECORD_ENDED,
    RECORD_LOST,  /* the job started, and is gone without an end */
    RECORD_NEVER, /* the job never started, and is now barred from starting */
    RECORD_UNREADABLE,
};

/* What a job's record on its host says. */
struct job_status {
    char *id;
    enum record_state state;
    double started, ended; /* wall times by our clock; 0 if the record has none */
    long exit_status;      /* UNKNOWN unless the job has ended */
    bool killed;           /* someone asked for it to be stopped */
};

struct job_statuses {
    struct job_status *items;
    size_t count;
};

/*
 * `logs` holds the path of each job's log, which tells of a job whose record is gone. Without
 * `ask_scheduler`, a scheduler is spared the question, and no job of its counts as gone.
 */
void job_ask_status(struct task *task, const struct remote *remote, const char *host,
                    const struct strings *ids, const struct strings *logs, bool ask_scheduler);
/* The answer of a task that is done; empty if none came. `now` is the wall time. */
struct job_statuses job_read_status(const struct task *task, double now);
void job_statuses_free(struct job_statuses *statuses);

/*
 * The one way to signal a job. `jobs` holds the ids of records, or the "PID:BOOT" that a single
 * attached job greeted with. `signal` is a name such as TERM.
 */
void job_signal(struct task *task, const struct remote *remote, const char *host,
                const struct strings *jobs, const char *signal);
/* Whether the signal of a task that is done was delivered. */
bool job_was_signalled(const struct task *task);

#endif
