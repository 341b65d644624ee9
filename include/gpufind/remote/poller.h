/* Reads the configured hosts in parallel and keeps a snapshot. One thread drives the poller. */
#ifndef GPUFIND_REMOTE_POLLER_H
#define GPUFIND_REMOTE_POLLER_H

#include <poll.h>

#include "gpufind/remote/remote.h"
#include "gpufind/remote/report.h"

struct poller;

struct poll_options {
    struct transport_options transport;
    double interval;  /* ask each host again this often, over a kept connection; 0 for never */
    double max_age;   /* a cached reading this young may stand in for the first probe */
    bool keep;        /* keep connections even without an interval, for tasks */
    bool brief;       /* do not ask clusters for their jobs, which can take many seconds */
    bool keep_output; /* keep what the hosts printed, for poller_report */
};

/* `config` must outlive the poller. Every host is asked at the first step. */
struct poller *poller_new(const struct config *config, const struct poll_options *options);
/*
 * Closes every connection that it can. Returns false if a thread is stuck, as in a name look-up:
 * that thread still uses the poller and the config, so neither is freed, and the caller may try
 * again later.
 */
bool poller_free(struct poller *poller);

/* The next three are for before the first step. The first two may fork. */

/* Has a daemon probe the hosts that have `persist`. On failure the poller probes them itself. */
bool poller_use_daemon(struct poller *poller, struct error *error);
/* Shows the hosts that were down a moment ago as down, and probes them in the background. */
void poller_presume_down(struct poller *poller);
/* Takes what is remembered of each host, within max_age or else `expire`, and asks none. */
void poller_recall(struct poller *poller);

/*
 * Sleeps until a host has news, `until` comes, a signal arrives or one of `fds` has an event.
 * Returns true if there is news. Commands call it through session_wait.
 */
bool poller_step(struct poller *poller, double until, struct pollfd *fds, size_t fd_count);
/* The hosts in rank order. The snapshot, and pointers into it, are valid until the next step. */
const struct snapshot *poller_snapshot(struct poller *poller);
/* The interface through which claims, jobs and batches use the poller. */
const struct remote *poller_remote(const struct poller *poller);
struct transport *poller_transport(struct poller *poller);
const struct probe_report *poller_report(const struct poller *poller, const char *name);

/* Counts the hosts whose first answer, or an answer that a caller asked for, is still to come. */
size_t poller_outstanding(const struct poller *poller);
bool poller_is_outstanding(const struct poller *poller, const char *name);
/* The outstanding hosts that are presumed down, and whose probes will go on in the background. */
size_t poller_presumed_down(const struct poller *poller);
/* Whether any machine of that priority has yet to answer. Clusters do not count. */
bool poller_awaits(const struct poller *poller, enum priority priority);
/* False once no host will be asked again, as when all have refused the login. */
bool poller_will_ask_again(const struct poller *poller);

/* Asks every host now, even those that refused the login. Call it only at a person's request. */
void poller_refresh(struct poller *poller);
/* While the poller is paused, tasks still run but no probe starts. */
void poller_pause(struct poller *poller, bool paused);
/* Stops probing, and disconnects from every host but the named one. */
void poller_focus(struct poller *poller, const char *name);
/* Makes room for another ssh on the user's ControlMaster, whose host may allow just one session. */
void poller_release_session(struct poller *poller, const char *name);
/*
 * The host's link, if it is open, unused, and the poller is paused; otherwise NULL. It is the
 * caller's until the poller is resumed or the host is sent a task.
 */
struct link *poller_idle_link(struct poller *poller, const char *name);

bool poller_wants_passphrase(struct poller *poller);
/* Asks for passphrases on the terminal, and then asks the hosts that needed them again. */
void poller_unlock(struct poller *poller);

#endif
