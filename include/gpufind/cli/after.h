/*
 * run --after: waits on this machine until other jobs have succeeded. A detached job waits in the
 * background, and meanwhile has a pending record on the host of the first of them.
 */
#ifndef GPUFIND_CLI_AFTER_H
#define GPUFIND_CLI_AFTER_H

#include "gpufind/cli/job_search.h"

struct after {
    struct session_options options; /* of a session of its own, which reaches every host */
    struct session session;
    struct listed_jobs jobs; /* those that are waited for */
    const char *id;
    struct job_description description; /* of the pending record; empty if there is none */
    double next_renewal;
    bool killed;
};

/* Each function that returns a status has printed the reason for any but EXIT_MET. */

/* Finds the jobs that `words` stand for. Call after_end in any case. */
int after_begin(struct after *after, const struct session_options *options,
                const struct strings *words);
/* Fails if one of them has ended without success. */
int after_check(const struct after *after);
/* Gives the job `id` its pending record. Takes the description over. */
int after_record(struct after *after, const char *id, struct job_description description);
/* Waits until all have succeeded, or one has not. Leaves no thread running. */
int after_await(struct after *after);
/* Renews the record if that is due, or if `now`. False once someone has killed the job. */
bool after_renew(struct after *after, bool now);
/* Removes the record of a job that started. Otherwise ends it with the status and the reason. */
void after_end(struct after *after, int status, const char *reason);

#endif
