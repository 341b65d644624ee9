/* Keeps a snapshot of the configured hosts, each read on its own. One thread drives it. */
#ifndef GPUFIND_POLL_POLLER_H
#define GPUFIND_POLL_POLLER_H

#include "gpufind/base/sections.h"
#include "gpufind/base/text.h"
#include "gpufind/config/config.h"
#include "gpufind/fleet/snapshot.h"
#include "gpufind/poll/task.h"
#include "gpufind/transport/attempt.h"
#include "gpufind/transport/transport.h"

struct poller;

struct poll_options {
    struct transport_options transport;
    double interval;  /* ask each host again this often, over a kept connection; 0 for never */
    double max_age;   /* a remembered reading this young may stand in for the first probe */
    bool keep;        /* connections even without an interval, for tasks */
    bool keep_output; /* for poller_report */
};

/* How the latest probe of a host went. */
struct probe_report {
    struct trace trace;
    enum carrier carrier; /* CARRIER_AUTO where no connection was tried */
    const char *reason;   /* why not libssh, or NULL */
    struct token place;   /* the same for two names of one account on one machine */
    struct sections output;
    double seconds, parse_seconds;
    bool recalled; /* from the cache */
};

/* `config` must outlive the poller. Every host is asked at the first step. */
struct poller *poller_new(const struct config *config, const struct poll_options *options);
/* False where a thread is stuck: it still uses the poller and the config, so neither is freed. */
bool poller_free(struct poller *poller);

/* Works until there is news, `until` comes, a signal arrives or `wake_fd` (or -1) has input. */
bool poller_step(struct poller *poller, double until, int wake_fd);
/* The hosts that have not answered since the start, or since they were last asked for by name. */
size_t poller_outstanding(const struct poller *poller);
/* Whether a host of that priority has not been heard from at all. */
bool poller_awaits(const struct poller *poller, enum priority priority);
/* False once no host will be asked again, as when all have refused the login. */
bool poller_has_future(const struct poller *poller);
/* Ranked. It, and all that points into it, is valid until the next step. */
const struct snapshot *poller_snapshot(struct poller *poller);
const struct probe_report *poller_report(const struct poller *poller, const char *name);

/* Asks every host now, those that refused the login too. For a person's request only. */
void poller_refresh(struct poller *poller);
void poller_ask(struct poller *poller, const char *name);
/* While paused, no probe starts. */
void poller_pause(struct poller *poller, bool paused);
struct transport *poller_transport(struct poller *poller);
bool poller_wants_passphrase(struct poller *poller);
/* Asks for passphrases on the terminal, and then asks the hosts that needed them again. */
void poller_unlock(struct poller *poller);

/* NULL for a name that is not among the hosts. */
const struct target *poller_target(const struct poller *poller, const char *name);
/* The task must stay where it is until it is done or forgotten. */
void poller_send(struct poller *poller, const char *name, struct task *task);
/* Steps until the task is done, and returns whether it ran. */
bool poller_finish(struct poller *poller, struct task *task);
void poller_forget(struct poller *poller, const char *name, struct task *task);
/* Steps for that long. */
void poller_idle(struct poller *poller, double seconds);
/* Stops probing, and lets go of every host but this one. */
void poller_focus(struct poller *poller, const char *name);

#endif
