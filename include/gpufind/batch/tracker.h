/* Follows a batch's open tries by their records on the hosts, each host on its own. */
#ifndef GPUFIND_BATCH_TRACKER_H
#define GPUFIND_BATCH_TRACKER_H

#include "gpufind/batch/batch.h"

struct tracker {
    struct batch *batch;
    struct tracked_host **hosts;
    size_t count;
};

/* Takes the answers that have come, and sends the questions that are due. True after a change. */
bool tracker_step(struct tracker *tracker);
/* Has `signal` sent, once, to every open try that was seen running. */
void tracker_stop_jobs(struct tracker *tracker, const char *signal);
/* Whether some open try may yet be heard of: its host answers, or has only just gone silent. */
bool tracker_has_hope(const struct tracker *tracker);
void tracker_free(struct tracker *tracker);

#endif
