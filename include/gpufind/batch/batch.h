/* A batch's jobs, and how each moves from state to state. Every move is in the journal first. */
#ifndef GPUFIND_BATCH_BATCH_H
#define GPUFIND_BATCH_BATCH_H

#include "gpufind/batch/jobfile.h"
#include "gpufind/batch/journal.h"
#include "gpufind/job/launch.h"

enum job_state {
    JOB_WAITING,
    JOB_ACTIVE,  /* it has an open try: queued, running, or about to be asked for */
    JOB_UNKNOWN, /* it has an open try on a host that does not answer */
    JOB_SUCCEEDED,
    JOB_SKIPPED, /* it succeeded in an earlier run */
    JOB_FAILED,
    JOB_CANCELLED,
    JOB_STATE_COUNT,
};

extern const char *const job_state_names[JOB_STATE_COUNT];

struct job {
    const struct job_line *line; /* NULL for an open try whose line has left the file */
    const char *key;
    enum job_state state;
    bool inherited; /* its try is from an earlier run, and has not been seen running in this one */
    int tries, overtaken;
    double started; /* wall time; 0 until its try is known to run */
    char *reason;   /* why it failed without an exit status */
};

/* The time that one try held its devices. */
struct gpu_period {
    double start, end;
    struct strings devices;
    bool first; /* try of its job */
};

struct batch_options {
    const char *name; /* for logs */
    struct job_setup setup;
    long retries;
    long max_gpus; /* 0 for no cap */
    bool fresh;
    bool on_cluster;
    const struct strings *slurm_options;
    void (*tell)(const char *sentence);
};

struct batch {
    const struct batch_options *options;
    struct poller *poller;
    struct journal *journal;
    struct job *jobs;
    size_t count;
    struct strings keys;
    struct gpu_period *periods;
    size_t period_count;
    double began;
    long free_at_start;
    struct strings excluded_hosts; /* hosts that would not start a job */
    bool cancelling;
    bool broken; /* it cannot go on, for the reason in `error` */
    struct error error;
};

void batch_init(struct batch *batch, const struct batch_options *options,
                const struct jobfile *file, struct journal *journal, struct poller *poller);
void batch_free(struct batch *batch);

long batch_count(const struct batch *batch, enum job_state state);
long batch_count_open(const struct batch *batch);
bool batch_job_is_open(const struct job *job);
/* The job's latest attempt; NULL where there is none. Valid until the next move. */
const struct job_attempt *batch_attempt(const struct batch *batch, const struct job *job);
void batch_tell(const struct batch *batch, const struct job *job, const char *format, ...)
    PRINTF_LIKE(3);
/* The shell text that runs the job, and the path of its log. */
char *batch_command(const struct job *job);
char *batch_log_path(const struct batch *batch, const struct job *job, const char *id);

void batch_open_attempt(struct batch *batch, struct job *job, const struct job_attempt *attempt);
/* False where the batch is broken; then nothing may start. */
bool batch_sync(struct batch *batch);
/* It never started, so the job waits again. */
void batch_void_attempt(struct batch *batch, struct job *job);
/* `exit_status` is UNKNOWN, and `reason` says why, where the job vanished. */
void batch_close_attempt(struct batch *batch, struct job *job, long exit_status, double ended,
                         const char *reason);
/* Fails a job that cannot be tried. */
void batch_refuse(struct batch *batch, struct job *job, const char *reason);

/* Counts what the running jobs have used so far, for the report of a run that leaves them. */
void batch_count_running_time(struct batch *batch);

#endif
