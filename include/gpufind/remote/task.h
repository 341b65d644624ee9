/* A call of one shell function on one host, over the connection that the host's probes use. */
#ifndef GPUFIND_REMOTE_TASK_H
#define GPUFIND_REMOTE_TASK_H

#include "gpufind/base/buffer.h"
#include "gpufind/base/error.h"
#include "gpufind/base/sections.h"

struct task {
    /* The call may run twice, if a kept connection turns out to have died. */
    struct buffer functions; /* shell text that defines the function */
    struct strings call;     /* the function's name, then its arguments */
    bool changes_claims;     /* the task makes the host's cached reading out of date */

    bool done;
    bool ran; /* the script ran to its end; otherwise `error` says why not */
    struct error error;
    struct sections output;

    struct task *next; /* for the poller's queue */
};

/* Leaves the task zeroed, and ready for another call. */
void task_clear(struct task *task);

#endif
