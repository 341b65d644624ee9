/* Follows jobs through time, and through a network that comes and goes. */
#ifndef GPUFIND_CLI_JOB_FOLLOWER_H
#define GPUFIND_CLI_JOB_FOLLOWER_H

#include "gpufind/cli/job_search.h"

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
