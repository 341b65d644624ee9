/* A script to run on one host, over the connection that its probes use. */
#ifndef GPUFIND_POLL_TASK_H
#define GPUFIND_POLL_TASK_H

#include "gpufind/base/error.h"
#include "gpufind/base/sections.h"

struct task {
    char *script;        /* it may run twice, where a kept connection has died unnoticed */
    bool changes_claims; /* so the remembered reading no longer holds */

    bool done;
    bool ran; /* to its end; otherwise `error` says why not */
    struct error error;
    struct sections output;
    struct task *next; /* the poller's own */
};

/* Leaves it zeroed, ready for another script. */
void task_clear(struct task *task);

#endif
