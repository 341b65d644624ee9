/* One host's place in the poller: what is known of it, and what is done there next. */
#ifndef GPUFIND_POLL_POLLED_HOST_H
#define GPUFIND_POLL_POLLED_HOST_H

#include "gpufind/poll/poller.h"
#include "gpufind/poll/schedule.h"
#include "gpufind/poll/task.h"
#include "gpufind/poll/worker.h"

struct polled_host {
    struct connection connection; /* first, so that a worker's connection is its polled */
    struct worker *worker;        /* the one in flight, or NULL */
    struct task *tasks;           /* the first may be the worker's */
    struct host *host;
    struct schedule schedule;
    struct probe_report report;
    bool keep; /* its connection, between workers */
};

void polled_host_init(struct polled_host *polled, const struct target *target,
                      struct transport *transport, double interval);
void polled_host_free(struct polled_host *polled);

/* The worker to start now, or NULL. Tasks go before probes. */
struct worker *polled_host_next_worker(struct polled_host *polled, bool may_probe, double max_age,
                                       double now);
void polled_host_handle_overdue(struct polled_host *polled);
void polled_host_handle_finished(struct polled_host *polled, bool keep_output);
/* After a pause or a laptop's sleep, old figures must not pass for current ones. True if so. */
bool polled_host_retire_old_reading(struct polled_host *polled, double max_age);

/* Fails at once where the host has refused us, or is stuck. */
void polled_host_add_task(struct polled_host *polled, struct task *task);
void polled_host_forget_task(struct polled_host *polled, struct task *task);

#endif
