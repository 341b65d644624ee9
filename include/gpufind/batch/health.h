/*
 * Tells a host that fails jobs from jobs that fail anywhere. A host is suspect once several jobs in
 * a row have failed there quickly, and then gets only a trial job now and then. It is barred once
 * several jobs that failed there have succeeded elsewhere. A success on the host clears it.
 * Times are by the remote's steady clock.
 */
#ifndef GPUFIND_BATCH_HEALTH_H
#define GPUFIND_BATCH_HEALTH_H

#include "gpufind/base/strings.h"

enum { HEALTH_MAX_FAILURES = 3, HEALTH_QUICK_SECONDS = 60 };

/* A zeroed one is ready. */
struct health {
    struct host_health *hosts;
    size_t count;
    double slowest_failure; /* of the quick ones, in seconds */
    bool some_host_works;   /* a job has succeeded, or has far outlasted the quick failures */
};

/* Call this when a job is sent to the host, which may be its trial. */
void health_note_start(struct health *health, const char *host, double now);
/* The job `key` failed after `seconds`. Returns true if the host has just become suspect. */
bool health_note_failure(struct health *health, const char *host, const char *key, double seconds,
                         double now);
/* The job `key` succeeded. Adds the hosts that this bars to `barred`. */
void health_note_success(struct health *health, const char *host, const char *key,
                         struct strings *barred);
/* A job has run there for `seconds` so far. */
void health_note_running(struct health *health, const char *host, double seconds, double now);

/* Adds the hosts that should get no job now. */
void health_list_distrusted(const struct health *health, double now, struct strings *hosts);
void health_free(struct health *health);

#endif
