/* The command that would run a job again. No value of a variable is ever in it. */
#ifndef GPUFIND_JOB_REPEAT_H
#define GPUFIND_JOB_REPEAT_H

#include "gpufind/job/job.h"
#include "gpufind/place/request.h"

/* What a record keeps of the options, as shell words. `request` is NULL for the lines of a batch.
 */
char *repeat_options(const struct job_setup *setup, const struct strings *links,
                     const struct strings *exports, const struct request *request);
/* Adds the setup's retries to its options. */
void repeat_add_retries(struct job_setup *setup);
/* For an option whose value may hold a secret, or would be out of date: only its name is kept. */
void repeat_omit(struct job_setup *setup, const char *option, bool is_given);
/* NULL if the record has no command. Adds to `missing` what else the user would have to know. */
char *repeat_command(const struct listed_job *job, struct strings *missing);

#endif
