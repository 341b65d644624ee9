/* Claiming: hold tentatively, check that nobody else is in the way, then confirm or withdraw. */
#ifndef GPUFIND_CLAIM_ACQUIRE_H
#define GPUFIND_CLAIM_ACQUIRE_H

#include "gpufind/base/text.h"
#include "gpufind/fleet/claim.h"
#include "gpufind/fleet/place.h"
#include "gpufind/poll/poller.h"

/* What to claim. The request's times are set from `delay` and `seconds`. */
struct claim_spec {
    struct request request;
    enum claim_kind kind;
    double delay, seconds;
    const char *note;
    const char *within; /* a claim of mine, inside which no check is needed */
};

/* One host's part of a claim. Unlike a placement, it outlives the snapshot. */
struct allocation_part {
    char *host;
    char *file;
    char *indices; /* "0,1" */
    struct strings uuids;
};

struct allocation {
    struct token id;
    struct allocation_part *parts;
    size_t count;
    double start, end;
};

enum take_result {
    TAKE_HELD,
    TAKE_NO_ROOM,
    TAKE_REFUSED, /* by the lab's rules */
    TAKE_FAILED,  /* a host could not record it */
};

/* The spec's request, for the time that it would be held. */
struct request take_request(const struct claim_spec *spec);
/* Places the spec on the hosts whose rules allow it. TAKE_HELD only means that there is room. */
enum take_result take_place(const struct snapshot *snapshot, const struct claim_spec *spec,
                            struct placement *placement, struct error *error);
/* Holds one placement, on all its hosts or on none. TAKE_NO_ROOM where another was faster. */
enum take_result take_hold(struct poller *poller, const struct claim_spec *spec,
                           const struct placement *placement, struct allocation *allocation,
                           struct error *error);
/* Holds the best place, and the next one after each lost race. */
enum take_result take_best(struct poller *poller, const struct claim_spec *spec,
                           struct allocation *allocation, struct error *error);
/* Makes a held claim last. Where that fails on one host, it is withdrawn on all. */
bool take_confirm(struct poller *poller, struct allocation *allocation, struct error *error);
void take_withdraw(struct poller *poller, struct allocation *allocation);
void allocation_free(struct allocation *allocation);

#endif
