/* Asks the hosts how my batches stand. */
#ifndef GPUFIND_CLI_BATCH_SEARCH_H
#define GPUFIND_CLI_BATCH_SEARCH_H

#include "gpufind/batch/listed_batch.h"
#include "gpufind/session/session.h"

/*
 * Lists the records of the batch `id`, or with "" the latest of any, and leaves in `hosts` those
 * that answered. `batches`, unless NULL, gets the heads of all batches.
 */
struct listed_jobs batch_search_jobs(struct session *session, struct strings *hosts, const char *id,
                                     bool asks_scheduler, struct listed_batches *batches);
/* Reads the roster's lines, unless the batch has those of its head's edition. */
void batch_search_read_lines(struct session *session, struct listed_batch *batch);
/* Asks the hosts all that they know of the batch, and judges it. */
void batch_search_look(struct session *session, const struct strings *hosts,
                       struct listed_batch *batch);
/* Adds a row to `jobs` for each batch that the listing asks for, and returns those batches. */
struct listed_batches batch_search_add_rows(struct session *session, const struct listing *listing,
                                            struct listed_jobs *jobs);
/* Fails, and prints why, if lines of the batch may have run where no answer came from. */
int batch_search_check_whole(const struct listed_batch *batch);

#endif
