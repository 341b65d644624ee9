/*
 * Moves a batch into the background. The caller waits until the copy is under way, and shows what
 * it has said until then, so that a mistake is not left in a file that nobody reads.
 */
#ifndef GPUFIND_CLI_BATCH_DETACH_H
#define GPUFIND_CLI_BATCH_DETACH_H

#include "gpufind/batch/journal.h"

enum detach_result {
    DETACH_IN_COPY, /* this process is the copy; its output goes to the journal's messages */
    DETACH_RUNS,    /* the copy is under way */
    DETACH_ENDED,   /* the copy has ended already, or could not begin; see `status` */
};

struct detachment {
    int caller; /* in the copy: the pipe to the caller, until that is released; otherwise -1 */
    int status;
};

/* Forks, so no thread may have been started. The copy takes the journal's lock along. */
enum detach_result batch_detach(struct detachment *detachment, const struct journal *journal);
/* Lets the caller return. Does nothing after the first time, or outside the copy. */
void batch_detach_release(struct detachment *detachment);
/* Ends the copy. */
_Noreturn void batch_detach_exit(const struct detachment *detachment, int status);

#endif
