/* A hold on some of one host's devices. Its times were read by the host's clock, and are ours here.
 */
#ifndef GPUFIND_FLEET_CLAIM_H
#define GPUFIND_FLEET_CLAIM_H

#include "gpufind/base/error.h"
#include "gpufind/fleet/snapshot.h"

enum claim_kind { CLAIM_BY_HAND, CLAIM_FOR_JOB };

/* Ends with NULL. */
extern const char *const claim_kind_names[];

struct claim {
    char *id;   /* the same on each host of one claim */
    char *file; /* its name on this host */
    char *user;
    enum claim_kind kind;
    struct strings uuids;
    struct strings indices; /* of the same devices, as people name them */
    double start, end;
    char *note;
    char *within;                         /* the claim that a job runs under, or NULL */
    bool tentative;                       /* it is being made, and lapses unless confirmed */
    bool shared;                          /* its owner's other shared jobs may join it */
    long memory_mib, utilization_percent; /* as declared; may be UNKNOWN */
};

/* `instance` may be NULL, for the whole GPU. */
bool claim_covers(const struct claim *claim, const struct gpu *gpu,
                  const struct mig_device *instance);
bool claim_is_mine(const struct claim *claim, const struct host *host);
/* A claim that was live at the reading holds from its start on: it may have been renewed since. */
bool claim_holds(const struct claim *claim, const struct host *host);
bool claim_overlaps(const struct claim *claim, double from, double until);
/* The claim that holds the device now, or NULL. */
const struct claim *claim_on(const struct host *host, const struct gpu *gpu,
                             const struct mig_device *instance);
const struct claim *claim_by_file(const struct host *host, const char *file);

#endif
