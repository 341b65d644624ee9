/* Follows a batch's open attempts by their records on the hosts, each host on its own. */
#ifndef GPUFIND_BATCH_TRACKER_H
#define GPUFIND_BATCH_TRACKER_H

#include "gpufind/batch/batch.h"

/* Set `batch`, and leave the rest zero. */
struct tracker {
    struct batch *batch;
    struct tracked_host **hosts;
    size_t count;
    struct lookup by_name;
    struct changes dropped_leases;
    double next_look; /* when the next question is due, as of the last step */
};

/* Applies the answers that have come, and sends the questions that are due. True after a change. */
bool tracker_step(struct tracker *tracker);
/* Has `signal` sent once to every open attempt, right after the next look at its record. */
void tracker_signal_jobs(struct tracker *tracker, const char *signal);
/* Whether news may come: the host of an open attempt answers, or has only just gone silent. */
bool tracker_expects_news(const struct tracker *tracker);
/* Whether some question is still to be answered. */
bool tracker_is_asking(const struct tracker *tracker);
void tracker_free(struct tracker *tracker);

#endif
