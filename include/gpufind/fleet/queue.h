/*
 * The line on one machine: the order of its tickets, and which idle devices are due to whom. It
 * gives fairness only. Claims keep a device from being given twice, whatever the line says.
 */
#ifndef GPUFIND_FLEET_QUEUE_H
#define GPUFIND_FLEET_QUEUE_H

#include "gpufind/fleet/host.h"

/* Who asks for a device: a waiter with this ticket's id, or with "" someone who does not wait. */
struct asker {
    const char *ticket;
    long seconds; /* the longest that it will hold the device; 0 for no limit */
};

/*
 * Drops the tickets that this host could not or may not serve, orders the rest, and gives them the
 * idle devices. The devices must have their states.
 */
void queue_judge(struct host *host);

/* Whether nothing runs on the device and no claim holds it. `instance` may be NULL. */
bool queue_is_idle(const struct host *host, const struct gpu *gpu,
                   const struct mig_device *instance);
/* Whether the claim gives its devices back within short-time. */
bool queue_ends_soon(const struct host *host, const struct claim *claim);
/* My ticket with this id, or NULL. */
const struct ticket *queue_find(const struct host *host, const char *id);
/* Whether it is my ticket with that id, or another of the same batch. */
bool queue_is_own(const struct host *host, const struct ticket *ticket, const char *id);
/* The ticket that the device is due to, or NULL. `uuid` may be NULL. */
const struct ticket *queue_due_to(const struct host *host, const char *uuid);
/* The ticket that keeps the asker off the device, or NULL. */
const struct ticket *queue_blocker(const struct host *host, const char *uuid, struct asker asker);
/* Whether the asker's new claim, which the host lists, takes nothing from a ticket ahead. */
bool queue_allows(const struct host *host, const struct claim *claim, struct asker asker);
/* Whether a ticket ahead has to be served before this one can be. */
bool queue_is_behind_another(const struct host *host, const struct ticket *ticket);
/* Whether `a` keeps before `b`. Both are for several hosts, which must all agree on that. */
bool queue_is_senior(const struct ticket *a, const struct ticket *b);
/* How many devices the user's claims hold on the host now. */
long queue_count_claimed(const struct host *host, const char *user);

#endif
