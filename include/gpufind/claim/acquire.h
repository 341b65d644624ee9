/*
 * Acquires a claim on all its hosts or on none: writes a tentative claim, checks that no other
 * claim is in the way, and otherwise withdraws. A claim made by `gpufind claim` is then confirmed.
 * A job's lease stays tentative, for the job's wrapper to confirm.
 */
#ifndef GPUFIND_CLAIM_ACQUIRE_H
#define GPUFIND_CLAIM_ACQUIRE_H

#include "gpufind/claim/allocation.h"

enum acquire_stage {
    ACQUIRE_PLACING,
    ACQUIRE_HOLDING,
    ACQUIRE_CONFIRMING,
    ACQUIRE_WITHDRAWING,
    ACQUIRE_AWAITING_OTHERS, /* other clients' tentative claims may yet be withdrawn */
    ACQUIRE_RELISTING,
    ACQUIRE_DONE,
};

struct acquire {
    const struct remote *remote;
    struct claim_spec spec;
    enum acquire_stage stage;
    struct changes changes;
    bool retries; /* after a lost race or a failed host, try the next best place */
    bool stopped;
    int losses;
    double resume_at, settle_deadline, deadline;
    struct strings failed_hosts;
    struct error first_failure;

    /* The outcome, once acquire_step has returned true. */
    enum claim_result result;
    struct allocation allocation; /* the caller's to free; empty unless the claim was granted */
    struct error error;
};

/* Starts with the best place. The strings and patterns in `spec` must outlive the acquire. */
void acquire_start(struct acquire *acquire, const struct remote *remote,
                   const struct claim_spec *spec);
/* Tries only this placement, and ends with CLAIM_NO_ROOM if another client was faster. */
void acquire_start_at(struct acquire *acquire, const struct remote *remote,
                      const struct claim_spec *spec, const struct placement *placement);
/* Does what it can without waiting. Returns true once finished; only `allocation` needs freeing. */
bool acquire_step(struct acquire *acquire);
/* Makes the next steps withdraw whatever is held, and end. */
void acquire_stop(struct acquire *acquire);

#endif
