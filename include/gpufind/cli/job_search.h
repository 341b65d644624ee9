/* Finding my jobs on the hosts, and following them there, for the commands that take a JOB. */
#ifndef GPUFIND_CLI_JOB_SEARCH_H
#define GPUFIND_CLI_JOB_SEARCH_H

#include "gpufind/cli/session.h"
#include "gpufind/job/listing.h"

/* As session_open, but no GPU is read until poller_pause says so. */
int job_search_open(struct session *session, const struct session_options *options);
/* Drives the poller until the task is done. */
void job_search_await(struct session *session, const struct task *task);
/* Lets time pass, with the connections kept. */
void job_search_pause(struct session *session, double seconds);

/* Lists the jobs of every host, and names the hosts that failed. EXIT_UNREAD if all did. */
int job_search_list(struct session *session, struct listing_query query, struct listed_jobs *jobs);
/* Finds the job for each word, in their order. Prints the reason for any status but EXIT_MET. */
int job_search_find(struct session *session, const struct strings *words, struct listed_jobs *jobs);

/* Sends the signal to each open part of the jobs that is in sight, and waits for the hosts. */
void job_search_signal(struct session *session, const struct listed_jobs *jobs, const char *signal);

/* Following jobs through time, and through a network that comes and goes. */
struct job_follower {
    struct session *session;
    struct listed_jobs *jobs;
    double began, next_scheduler_check;
    double missing_since;     /* of a record that its host no longer has, or 0 */
    bool in_a_hurry;          /* the scheduler is asked each time, whatever its interval */
    bool gives_up_on_silence; /* the caller will not wait for a host that does not answer */
    bool told_silence, told_out_of_sight;
};

struct job_follower job_follower_new(struct session *session, struct listed_jobs *jobs);
/*
 * Updates the open jobs, and stops the other ranks of one that has a failed rank. Prints the reason
 * and returns false if their host refuses the login.
 */
bool job_follower_refresh(struct job_follower *follower);
/* Pauses for a moment that grows as the wait goes on, up to `max_seconds`. */
void job_follower_pause(struct job_follower *follower, double max_seconds);

#endif
