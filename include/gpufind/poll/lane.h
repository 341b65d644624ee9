/* One host's place in the poller: what is known of it, and what is done there next. */
#ifndef GPUFIND_POLL_LANE_H
#define GPUFIND_POLL_LANE_H

#include "gpufind/poll/errand.h"
#include "gpufind/poll/poller.h"
#include "gpufind/poll/schedule.h"
#include "gpufind/poll/visit.h"

struct lane {
    struct station station; /* first, so that a visit's station is its lane */
    struct visit *visit;    /* the one in flight, or NULL */
    struct errand *errands; /* the first may be the visit's */
    struct host *host;
    struct schedule schedule;
    struct probe_report report;
    bool keep; /* its connection, between visits */
};

void lane_init(struct lane *lane, const struct target *target, struct transport *transport,
               double interval);
void lane_free(struct lane *lane);

/* The visit to start now, or NULL. Errands go before probes. */
struct visit *lane_next_visit(struct lane *lane, bool may_probe, double max_age, double now);
void lane_take_overdue(struct lane *lane);
void lane_take_finished(struct lane *lane, bool keep_output);
/* After a pause or a laptop's sleep, old figures must not pass for current ones. True if so. */
bool lane_retire_old_reading(struct lane *lane, double max_age);

/* Fails at once where the host has refused us, or is stuck. */
void lane_add_errand(struct lane *lane, struct errand *errand);
void lane_forget_errand(struct lane *lane, struct errand *errand);

#endif
