/* What a command has open: the configuration, and a poller or a document. */
#ifndef GPUFIND_SESSION_SESSION_H
#define GPUFIND_SESSION_SESSION_H

#include <poll.h>

#include "gpufind/base/exit_status.h"
#include "gpufind/place/feasible.h"
#include "gpufind/place/request.h"
#include "gpufind/remote/poller.h"
#include "gpufind/session/options.h"
#include "gpufind/session/output.h"

struct session {
    const struct session_options *options;
    const struct session_output *output;
    struct config config;
    struct poller *poller;    /* NULL under --from */
    struct snapshot document; /* what --from gave */
    bool has_bad_exclusion;   /* session_check_exclusions has reported one */
    bool told_hopeless;       /* the note that only an unread host could help has been given */

    /* What the command is looking for, if anything. Set these before reading the hosts. */
    const struct request *request;
    bool (*is_met)(const struct snapshot *snapshot, const struct request *request);
    struct strings paths;  /* those that the request needs */
    bool skips_down_hosts; /* a "yes" does not wait for the hosts that were down a moment ago */
    bool stops_early;      /* stop reading once no outstanding host could change the answer */
    /* If set, called with `context` at the end of session_gather and session_wait_for_news. */
    void (*on_news)(void *context);
    void *context;
};

/* What ends a session_wait, besides a signal that interrupt_catch notes. */
struct wakeup {
    double until;       /* by clock_now */
    struct pollfd *fds; /* an event on any of these */
    size_t fd_count;
    bool ignores_news; /* otherwise news from a host ends it, and so may any other wake-up */
};

/* Call it before any session is opened. */
void session_set_output(const struct session_output *given);
/*
 * Loads the configuration and starts a poller with `poll`, completed from `options`. Returns
 * EXIT_MET, or reports the reason and returns EXIT_USAGE. Call session_close either way.
 */
int session_open(struct session *session, const struct session_options *options,
                 struct poll_options poll);
/*
 * Reports an exclusion that names no host or GPU, as far as the hosts have been read. That is a
 * note, unless the selection `starts_work`: then it is an error, and the result is EXIT_USAGE.
 */
int session_check_exclusions(struct session *session);
/* Starts the poller of a session whose `options` and `config` the caller has set. */
void session_start_poller(struct session *session, struct poll_options poll);
/*
 * For a command that reads the hosts once: lets `persist` and --cached apply, and if `skip_down`
 * also the memory of failures. Call it once, before the first reading.
 */
void session_use_background(struct session *session, bool skip_down);
/*
 * Sets the request, and warns if it asks for something that a cluster cannot report. Call it before
 * session_use_background, so that remembered results are held to the request's paths.
 */
void session_look_for(struct session *session, const struct request *request,
                      bool (*is_met)(const struct snapshot *, const struct request *));
/* Whether the readings from now on include the processes' arguments, which costs a call of ps. */
void session_read_arguments(struct session *session, bool wanted);
/* Frees the session. While a thread is stuck, returns false instead and may be called again. */
bool session_try_close(struct session *session);
/* Closes the session at the end of a command, stuck threads or not. Returns `status`. */
int session_close(struct session *session, int status);
/* Whether session_close left a stuck thread. If so, exit without shutting the libraries down. */
bool session_left_threads(void);

/* Lets the poller work until the wait ends. Returns whether a host had news. */
bool session_wait(struct session *session, struct wakeup wait);
/* Reads every host that is due, showing progress and asking for passphrases. */
const struct snapshot *session_gather(struct session *session);
/* As session_gather, and with --wait goes on until the request can be met. */
const struct snapshot *session_await(struct session *session);
/*
 * Waits up to `pause` seconds for news from the hosts. Returns false if the --wait that started at
 * `began` has run out, if no host will be asked again, or if the request can never be met.
 */
bool session_wait_for_news(struct session *session, double began, double pause);
/* Gives the poller a short turn, between two calls of a step function. */
void session_tick(struct session *session);
/* Returns once the task, which has been sent, is done. An interrupt does not cut this short. */
void session_await_task(struct session *session, const struct task *task);
/* Whether the hosts could ever meet the session's request. */
enum feasibility session_feasibility(const struct session *session,
                                     const struct snapshot *snapshot);

#endif
