/* Reads one host: runs its source's scripts over its link, and judges the result. */
#ifndef GPUFIND_POLL_PROBE_H
#define GPUFIND_POLL_PROBE_H

#include "gpufind/config/config.h"
#include "gpufind/transport/link.h"

/* What is kept of a host between probes. Only the worker that workers it touches it. */
struct connection {
    const struct target *target;
    struct link *link;
    char *gpu_list; /* the output of -L, which holds while the connection does */
    bool was_stuck;
    double parse_seconds;
};

/* Always gives a host, read or failed. `output` receives what the host printed. */
struct host *probe_read(struct connection *connection, struct sections *output,
                        struct attempt *attempt);
/* Names a reading after `target` and judges it by the target's settings. */
void probe_judge(struct host *host, const struct target *target);
/* A host that failed as `trace` says, or a pending one for NULL. */
struct host *probe_unread(const struct target *target, const struct trace *trace);

/* Text that differs wherever two probes could give different readings. Needs a prepared link. */
char *probe_identity(const struct connection *connection);

/* What is run to read it. */
const char *probe_program(const struct target *target);

#endif
