/* A batch's jobs and their states. Every change to a job's attempt is written to the journal. */
#ifndef GPUFIND_BATCH_BATCH_H
#define GPUFIND_BATCH_BATCH_H

#include "gpufind/batch/jobfile.h"
#include "gpufind/batch/journal.h"
#include "gpufind/job/executor.h"

enum job_state {
    JOB_WAITING,
    JOB_ACTIVE,  /* the job has an open attempt: starting, queued or running */
    JOB_UNKNOWN, /* the job's open attempt is on a host that does not answer */
    JOB_SUCCEEDED,
    JOB_SKIPPED, /* the job succeeded in an earlier run */
    JOB_FAILED,
    JOB_CANCELLED,
    JOB_STATE_COUNT,
};

extern const char *const job_state_names[JOB_STATE_COUNT];

struct batch_job {
    const struct job_line *line; /* NULL for an open attempt whose line has left the file */
    const char *key;
    enum job_state state;
    bool inherited; /* the attempt is from an earlier run, and not yet seen to be running */
    bool launching; /* the launch is under way, so the host may not have a record yet */
    int attempts;
    int overtaken;  /* how many later jobs have started while this job waited */
    double started; /* wall time; 0 until the attempt is known to run */
    char *reason;   /* why the job failed */
};

/* The time for which one attempt held its devices. */
struct gpu_period {
    double start, end;
    struct strings devices;
    bool first_attempt;
};

struct batch_settings {
    const char *name; /* the job file's name, from which the logs are named */
    const struct executor *executor;
    struct job_setup setup;
    long retries;
    long max_gpus; /* 0 for no limit */
    bool fresh;
    void (*tell)(const char *sentence); /* shows an event to the user */
};

struct batch {
    const struct batch_settings *settings;
    const struct remote *remote;
    struct journal *journal;
    struct batch_job *jobs;
    size_t count;
    long counts[JOB_STATE_COUNT]; /* jobs in each state, counting only those in the file */
    struct batch_job **open;      /* the jobs that are active or unknown */
    size_t open_count;
    struct strings keys;
    struct gpu_period *periods;
    size_t period_count;
    double began;
    long free_at_start;
    bool cancelling;
    bool broken; /* the batch cannot go on, for the reason in `error` */
    struct error error;
};

void batch_init(struct batch *batch, const struct batch_settings *settings,
                const struct jobfile *file, struct journal *journal, const struct remote *remote);
void batch_free(struct batch *batch);

void batch_set_state(struct batch *batch, struct batch_job *job, enum job_state state);
bool batch_job_is_open(const struct batch_job *job);
/* The job's latest attempt, or NULL. Valid until the journal is next written. */
const struct job_attempt *batch_attempt(const struct batch *batch, const struct batch_job *job);
/* Shows "line N ..." to the user. */
void batch_tell(const struct batch *batch, const struct batch_job *job, const char *format, ...)
    PRINTF_LIKE(3);

/* Records a new attempt, or updates the job's open attempt. */
void batch_open_attempt(struct batch *batch, struct batch_job *job,
                        const struct job_attempt *attempt);
/* Puts the journal safely on disk. False if the batch is broken; then no job may start. */
bool batch_sync(struct batch *batch);
/* Records that the attempt never started, so the job waits again. */
void batch_void_attempt(struct batch *batch, struct batch_job *job);
/*
 * Records the end of the job's attempt. If the job vanished, `exit_status` is UNKNOWN and `reason`
 * says why; otherwise `reason` is NULL.
 */
void batch_close_attempt(struct batch *batch, struct batch_job *job, long exit_status, double ended,
                         const char *reason);
/* Fails a job that cannot be attempted. */
void batch_refuse(struct batch *batch, struct batch_job *job, const char *reason);
/* Adds the running jobs' GPU time so far, for the report of a run that ends before they do. */
void batch_count_running_time(struct batch *batch);

#endif
