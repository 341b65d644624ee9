/* Reads one host: runs its sources' script over its connection, and judges the result. */
#ifndef GPUFIND_POLL_PROBE_H
#define GPUFIND_POLL_PROBE_H

#include "gpufind/config/config.h"
#include "gpufind/transport/link.h"

/* What is kept of a host between probes. Only the host's current worker touches it. */
struct connection {
    const struct target *target;
    struct link *link;
    struct sections memos; /* the sources', which hold only while the link stays open */
    bool was_stuck;        /* the last probe timed out inside its script */
    double parse_seconds;
};

/* Always returns a host, read or failed. `output` receives what the host printed. */
struct host *probe_read(struct connection *connection, struct sections *output,
                        struct attempt *attempt);
/* Names a reading after `target`, and judges it by the target's settings. */
void probe_judge(struct host *host, const struct target *target);
/* A host that failed as `trace` says, or a pending one for NULL. */
struct host *probe_unread(const struct target *target, const struct trace *trace);
/* Text that differs whenever two probes could give different readings. Needs a prepared link. */
char *probe_identity(const struct connection *connection);

#endif
