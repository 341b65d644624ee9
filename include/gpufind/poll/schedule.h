/* When one host is asked next. Times are clock_now() times. */
#ifndef GPUFIND_POLL_SCHEDULE_H
#define GPUFIND_POLL_SCHEDULE_H

#include "gpufind/fleet/host.h"

struct schedule {
    double interval; /* 0 to ask once */
    double started;
    double due; /* INFINITY for never */
    int failures;
    bool awaited; /* someone waits for its next answer */
};

/* The first probe is due at once. */
struct schedule schedule_new(double interval);
void schedule_started(struct schedule *schedule, double now);
/* A lost host is asked less and less often, and one that refused us not at all. */
void schedule_finished(struct schedule *schedule, enum host_status status, double now);
/* Asks at once, or as soon as the probe in flight ends. */
void schedule_hurry(struct schedule *schedule);

#endif
