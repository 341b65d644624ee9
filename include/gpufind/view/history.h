/* Each host's recent utilisation. A zeroed history is empty and ready. */
#ifndef GPUFIND_VIEW_HISTORY_H
#define GPUFIND_VIEW_HISTORY_H

#include "gpufind/base/lookup.h"
#include "gpufind/fleet/snapshot.h"

enum { HISTORY_LENGTH = 40 };

struct series {
    long percents[HISTORY_LENGTH]; /* the newest last; UNKNOWN where there was no reading */
    double updated;
};

struct history {
    struct lookup by_host;
    struct series *all;
    size_t count;
};

/* Adds a sample for each host with a new reading. */
void history_record(struct history *history, const struct snapshot *snapshot);
/* NULL for a host that was never read. */
const struct series *history_of(const struct history *history, const char *host);
void history_free(struct history *history);

#endif
