/* Starting a job on a host or a cluster, inside the wrapper that keeps its lease and its record. */
#ifndef GPUFIND_JOB_LAUNCH_H
#define GPUFIND_JOB_LAUNCH_H

#include "gpufind/base/buffer.h"
#include "gpufind/claim/acquire.h"

/* What the jobs of one command have in common. */
struct job_setup {
    char *folder;
    struct strings environment; /* NAME=VALUE */
};

struct launch {
    const struct job_setup *setup;
    const char *host;
    const struct allocation_part *part; /* its GPUs and lease; NULL on a cluster */
    const char *command;  /* shell text that becomes the job; on a cluster it may use $srun */
    const char *greeting; /* for an attached job */
    const char *id;       /* for one that is not */
    const char *log;      /* relative to the folder */
};

enum launch_result {
    LAUNCH_DONE,
    LAUNCH_REFUSED, /* it did not start, and would not on a second try */
    LAUNCH_UNKNOWN, /* no answer came */
};

/* Each sets `answer`, which the caller frees: the wrapper's path, "PID LOG", or Slurm's job id. */
enum launch_result launch_stage(struct poller *poller, const struct launch *launch, char **answer,
                                struct error *error);
enum launch_result launch_detached(struct poller *poller, const struct launch *launch,
                                   char **answer, struct error *error);
/* One array with a task for each of `tasks`, in their order. */
enum launch_result launch_array(struct poller *poller, const struct launch *tasks, size_t count,
                                const struct strings *options, char **answer, struct error *error);

/* Starts a script with the variables and functions of job_common.sh. */
void launch_add_common(struct buffer *script, const char *folder, bool on_cluster);
/* A log's path, from a name that may be any text. */
char *launch_log_path(const char *name, const char *id);
void job_setup_free(struct job_setup *setup);

#endif
