/* One call of `gpufind run`, which cmd/run.c and the files run_*.c carry out. */
#ifndef GPUFIND_CLI_RUN_H
#define GPUFIND_CLI_RUN_H

#include "gpufind/cli/command.h"
#include "gpufind/cli/option_groups.h"
#include "gpufind/config/port.h"
#include "gpufind/config/request_options.h"
#include "gpufind/job/after.h"
#include "gpufind/job/start.h"
#include "gpufind/session/session.h"
#include "gpufind/sync/version.h"

extern const struct command command_run;

struct run;

struct run_options {
    struct session_options session;
    struct request_options request;
    struct job_options job;
    const char *claim, *name, *devices;
    struct strings after;
    struct port_list ports;
    long retries;
    bool detach, dry_run, json;

    /* For a command that is built on run. Each may be NULL. */
    const char *title; /* stands for the job's words wherever they are shown */
    /* Takes over once a detached job has started. Such a job waits in the foreground. */
    int (*attend)(struct run *run);
};

struct run {
    struct run_options *options;
    const struct strings *words; /* the user's command */
    const struct executor *executor;
    struct session session;
    struct job_setup setup;
    struct version version; /* under --sync */
    struct assignment assignment;
    struct start start;
    struct job job;
    struct after after;
    struct session after_session; /* reaches every host, also those that the job may not use */
    struct session_options after_options;
    bool has_job_status; /* the exit status is the job's, or its program's, and not run's own */

    /* For the retries of an attached job. */
    bool has_ended;           /* a try has run, and its connection has closed */
    struct strings failed_on; /* hosts */
    struct strings avoided;   /* their GPUs */

    /* For run_submit. */
    bool submits;           /* run_start leaves a job that cannot start now, and does not wait */
    struct strings awaited; /* the ids of the jobs of --after that are still open */
    const char *obstacle;   /* why the job has to wait on this machine; or NULL */
    char *record_host;      /* keeps the record of such a job */
};

/* Starts the job, and prints what becomes of it. Returns run's exit status. */
int run_start(struct run *run);
/* As run_start, once the jobs of --after have succeeded. */
int run_after(struct run *run);
/* As run_after, but a job that has to wait is left to the hosts, or to a background process. */
int run_submit(struct run *run);

/* Finds the jobs of --after, if any. Fails if this job can never follow them. */
int run_find_earlier(struct run *run);
/* Waits for those jobs, and then calls run_start. */
int run_start_after_earlier(struct run *run);
/* Stores a job that cannot start now, or else sets `obstacle` and `record_host`. */
int run_leave(struct run *run);
/* Surveys the hosts, and drops those that cannot run the program. Fails if none is left. */
int run_survey(struct run *run, const struct job_setup *setup, struct strings *hosts,
               struct changes *survey);
/* Stores the job in the home of some of the hosts. */
int run_store(struct run *run, const struct strings *hosts, const struct changes *survey);
/* After an interrupt, says that there is no job, and fails. */
int run_check_interrupt(void);
/* Removes the pending record, if there is one, or ends it with a failure. Returns `status`. */
int run_end_record(struct run *run, int status, const char *reason);
/* Renews the pending record, if there is one and that is due. False once the job is killed. */
bool run_renew_record(struct run *run);
/* Under --sync, reads the project once, as version_read does. Prints the reason for a failure. */
int run_read_project(struct run *run, bool sent_later);
/* The user's command, behind the words that carry out --setup. */
struct strings run_full_command(const struct run *run);
char *run_lease_note(const struct run *run);

/* The record of a job that waits on this machine, for `host` to keep. */
struct job_description run_describe_pending(const struct run *run, const char *host,
                                            const char *obstacle);

/* Refuses --retries for a job that cannot be retried. */
int run_check_retries(const struct run *run);
/* Keeps a retry off the hosts where the job has failed, if another has room now. */
void run_prefer_other_hosts(struct run *run, struct request *request);
/* Gives the wrapper of the assigned job the record that it is to leave after a failure. */
void run_prepare_retry(struct run *run);
/* Whether another try follows the one that has returned `status`. Needs that try's assignment. */
bool run_wants_retry(struct run *run, int status);
/* For a request that no machine can meet. It reads the clusters, if hosts.conf has any. */
void run_mention_cluster(const struct run *run);

/* These tell the user how to find a job that has been launched, or that waits. */
void run_print_started(const struct run *run);
void run_print_pending(const struct run *run, const struct job_description *record, bool has_room);
/*
 * Leaves a `gpufind wait` in the background, which stops the job's other ranks if one fails. Call
 * it once the session is closed.
 */
void run_supervise(const struct run *run, const struct strings *hosts);

#endif
