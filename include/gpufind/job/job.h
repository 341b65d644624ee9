/* A job: a command that runs on a host inside a wrapper, which keeps its lease and its record. */
#ifndef GPUFIND_JOB_JOB_H
#define GPUFIND_JOB_JOB_H

#include "gpufind/claim/allocation.h"
#include "gpufind/fleet/listed_job.h"

/* Where a host keeps the records, below the home. job_record.sh has the same path. */
#define JOB_RECORDS ".local/state/gpufind/jobs"

/* Where detached jobs write their logs, below their folder. */
#define JOB_LOGS "gpufind-logs"

enum { JOB_MAX_NAME = 100 };

/* What the jobs of one command have in common. */
struct job_setup {
    char *folder;
    char *options;      /* for the record; see repeat.h */
    const char *name;   /* from --name, or NULL */
    const char *batch;  /* the job file's path, or NULL */
    const char *on_end; /* from --on-end, which overrides the key; or NULL */
    const char *notify; /* from --notify, likewise */
    bool waited;        /* for GPUs or for another job, so its start is news */
    bool sync;          /* from --sync: the project is sent first, and the job runs in that copy */
    const char *commit; /* of the project that is sent, or NULL */
    bool uncommitted;   /* the project differs from `commit` */
    struct strings prefix;  /* words that go before the job's own, to carry out --setup; or none */
    struct strings omitted; /* the options that were given, but are not in `options` */
    struct strings variables;         /* NAME=VALUE, from -e */
    struct strings scheduler_options; /* from --slurm-option */
    long retries, failures; /* of `run`: the tries allowed after the first, and those that failed */
    char *pending; /* for an attached job with retries: the JSON of its record between them */
    /* The rest is for --sync; see sync/state.h. */
    struct upload *upload; /* gives a host the snapshot that `folder` names; see sync/version.h */
    struct strings link_names, link_paths; /* from --link; a kept folder's path is "" */
    char *launch_script; /* defines with_snapshot, through which the launch is called */
    char *start_script;  /* runs just before the job, and exports GPUFIND_PYTHON */
    bool inherits;       /* the start script brings files, of which the program may be one */
};

/* Where jobs run: on GPUs that gpufind has leased for them, or wherever a scheduler puts them. */
struct assignment {
    char *host;
    struct allocation lease;  /* empty under a scheduler */
    struct strings all_hosts; /* for a rank of a job on several hosts: those of every rank */
    long nodes, gpus;         /* under a scheduler: how many nodes, and how many GPUs on each */
    struct strings options;   /* for the scheduler, the user's own included */
    struct strings variables; /* NAME=VALUE that gpufind sets, even against the user's -e */
};

struct job {
    /* Shell text that becomes the job. It may use no variable, since -e can set any. */
    char *command;
    /*
     * A program that is looked up before -e can change the PATH, and is $1 in `command`; or NULL.
     * With it, $2 is the path of the job's record without a suffix.
     */
    const char *launcher;
    const char *program; /* to be found before a detached job counts as started; or NULL */
    const char *text;    /* the command as its user wrote it, for the record and the log */
    long time_limit;     /* in seconds; 0 for none, and UNKNOWN for that of the host's key */
    char *id;
    char *log;        /* relative to the folder; NULL for an attached job */
    char *batch_line; /* for the record of a batch's job; otherwise NULL */
};

/* A new id, as long as a claim's. */
struct token job_new_id(void);
/* This machine's name, as a record or a roster gives its client. */
char *job_client_name(void);
/* Whether the name can be stored, shown and typed again as it is. */
bool job_name_is_valid(const char *name);
/* A time that a host gave in milliseconds, as a wall time of ours; 0 if it is not a valid one. */
double job_parse_time(const char *milliseconds, double offset);
/* The `time_limit` of a job that is run for this request. */
long job_time_limit(const struct request *request);
/* What the job's record is to say. It holds no variable's value. */
struct job_description job_describe(const struct job *job, const struct job_setup *setup,
                                    const struct assignment *assignment);

void job_setup_free(struct job_setup *setup);
/* Says which of the user's variables gpufind's own replace; NULL if there is none. */
char *job_setup_describe_overrides(const struct job_setup *setup,
                                   const struct assignment *assignment);

/* The assignment to a lease, whose first host it names. Takes the allocation over. */
struct assignment assignment_of_lease(struct allocation *lease);
/* "gpu01 0,1", "gpu01 0,1 + gpu02 2,3", or the cluster's name. */
char *assignment_describe(const struct assignment *assignment);
/* Frees memory alone: the lease stays on the host. */
void assignment_free(struct assignment *assignment);

/* A log's path, from a name that may be any text. */
char *job_log_path(const char *name, const char *suffix);
void job_free(struct job *job);

#endif
