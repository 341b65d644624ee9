/* A job as the hosts list it. Every text is sanitised, and may be NULL unless it says otherwise. */
#ifndef GPUFIND_FLEET_LISTED_JOB_H
#define GPUFIND_FLEET_LISTED_JOB_H

#include "gpufind/base/record.h"
#include "gpufind/fleet/snapshot.h"

enum listed_state {
    LISTED_UNKNOWN, /* its host does not answer */
    LISTED_WAITING,
    LISTED_RUNNING,
    LISTED_LOST, /* it is gone without an end */
    LISTED_SUCCEEDED,
    LISTED_FAILED,
    LISTED_KILLED,
};

/* Ends with NULL. */
extern const char *const listed_state_names[];

#define LISTED_TIMED_OUT "stopped by its time limit"

enum { JOB_DESCRIPTION_VERSION = 2 }; /* version 1 had a start and an end, and no description */

/* What the client that started a job wrote about it. */
struct job_description {
    long version;
    char *name;
    char *command;
    char *directory;
    char *batch;            /* the job file's path */
    char *batch_line;       /* which batch and line it is; see batch/host_records.h */
    char *host;             /* as that client called it */
    char *lease;            /* the file in claim-dir */
    char *after;            /* the id of the job that it waits for */
    char *options;          /* of `run`, that would repeat it; none has a variable's value */
    char *commit;           /* of the project that --sync sent */
    bool uncommitted;       /* the project differed from `commit` */
    struct strings omitted; /* the names of the options that `options` lacks, such as --setup */
    struct strings indices, uuids;
    struct strings hosts; /* of every rank, if the job has several */
    /* Of a pending job: the hosts whose waiters may start it, or else its client and the reason. */
    struct strings waits_on;
    char *client, *obstacle;
};

extern const struct schema job_description_schema;

struct listed_job {
    char *id;   /* never NULL */
    char *host; /* the configured host through which the job is reached; never NULL */
    struct job_description description;
    char *renamed; /* this client's name for the job's host, if the description has another's */
    enum listed_state state;
    bool pending;    /* it has been given no GPUs, and `host` only keeps its record */
    bool scheduled;  /* its record is not that of a plain process, so a scheduler may run it */
    bool stopping;   /* it has been told to end */
    bool timed_out;  /* its time limit is why */
    bool never;      /* it never started, and is now barred from starting */
    bool restarted;  /* it started before the host that answers last booted */
    bool may_vanish; /* it may leave a queue without a trace, and then ages from its start */
    long status;     /* UNKNOWN unless it has ended */
    double made;     /* wall time at which the record was written, or 0 */
    double started, ended; /* wall times, or 0 */
    char *log;
    char *scheduler_id;
    char *line_counts; /* set if this is no job, but the row of a batch */
    bool in_batch;     /* such a row stands for it */
    char *nodes;       /* the scheduler's list of them */
    /* For a job on several hosts, its share on each, by rank. Each has a record and an id of its
     * own. */
    struct listed_job *ranks;
    size_t rank_count;
};

struct listed_jobs {
    struct listed_job *items;
    size_t count;
};

/* What a running job's GPUs show now. Each figure may be UNKNOWN. */
struct job_usage {
    long memory_mib, utilization_percent;
    bool idle;
};

/* The id of a rank's record: the job's own for rank 0, and then IDn1, IDn2 and so on. */
char *listed_job_rank_id(const char *id, size_t rank);
/* A job has a part on each of its hosts. On one host, that part is the job itself. */
size_t listed_job_part_count(const struct listed_job *job);
const struct listed_job *listed_job_part(const struct listed_job *job, size_t rank);
bool listed_job_is_open(const struct listed_job *job);
/* Whether it is pending in a home's store. It is then waiting only while a waiter serves it. */
bool listed_job_is_stored(const struct listed_job *job);
/* Whether it is known to be running, or to have run. */
bool listed_job_has_started(const struct listed_job *job);
struct job_usage listed_job_usage(const struct listed_job *job, const struct snapshot *snapshot);
/* The name of the host or cluster that it runs on; NULL while it is pending. */
const char *listed_job_place(const struct listed_job *job);
/* Its start, or before that its submission; 0 if unknown. */
double listed_job_time(const struct listed_job *job);
/* Whether a rank has failed, and another runs that has not been told to end. */
bool listed_job_outlives_failed_rank(const struct listed_job *job);
/* Makes the job and its open ranks unknown. */
void listed_job_set_unknown(struct listed_job *job);
/* Copies what a line of status tells; see job/control.h. */
void listed_job_take_status(struct listed_job *job, const struct listed_job *status);
/* Moves `news` into `job`, and leaves it zeroed. */
void listed_job_replace(struct listed_job *job, struct listed_job *news);
void listed_job_clear(struct listed_job *job);

/* NULL if there is no job with this id. */
struct listed_job *listed_jobs_find(const struct listed_jobs *jobs, const char *id);
/*
 * The job that `word` stands for: its id, its name, or the start of its id. Of several with one
 * name, that is the only open one, or else the latest. Fails with ERROR_REJECTED if it is
 * ambiguous.
 */
const struct listed_job *listed_jobs_select(const struct listed_jobs *jobs, const char *word,
                                            struct error *error);
/* Every part of every job, in an array that the caller frees. */
const struct listed_job **listed_jobs_parts(const struct listed_jobs *jobs, size_t *count);
/* Ended jobs first, and each kind from the oldest on, so that the open ones stay on the screen. */
void listed_jobs_sort(struct listed_jobs *jobs);
void listed_jobs_free(struct listed_jobs *jobs);

#endif
