/* A script to run on one host, over the connection that its probes use. */
#ifndef GPUFIND_POLL_ERRAND_H
#define GPUFIND_POLL_ERRAND_H

#include "gpufind/base/error.h"
#include "gpufind/base/sections.h"

struct errand {
    char *script;        /* it may run twice, where a kept connection has died unnoticed */
    bool changes_claims; /* so the remembered reading no longer holds */

    bool done;
    bool ran; /* to its end; otherwise `error` says why not */
    struct error error;
    struct sections output;
    struct errand *next; /* the poller's own */
};

/* Leaves it zeroed, ready for another script. */
void errand_clear(struct errand *errand);

#endif
