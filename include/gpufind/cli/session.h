/* What the commands that read hosts have in common: the configuration, the poller, the waiting. */
#ifndef GPUFIND_CLI_SESSION_H
#define GPUFIND_CLI_SESSION_H

#include "gpufind/cli/options.h"
#include "gpufind/poll/poller.h"
#include "gpufind/view/page.h"

struct session {
    struct options *options;
    struct config config;
    struct poller *poller;    /* NULL under --from */
    struct snapshot document; /* what --from gave */
    bool clusters_count;      /* room on a cluster meets the request too */
    bool enough_to_fit;       /* stop reading once the request's answer is settled */
};

/* These return EXIT_MET, or print the reason and return EXIT_USAGE. */
int session_load(struct session *session, struct options *options);
/* Loads, and starts a poller. `interval` is for hosts that are asked again; --wait has its own. */
int session_open(struct session *session, struct options *options, double interval);
struct poll_options session_poll_options(const struct options *options, double interval);
/* Returns `status`. */
int session_close(struct session *session, int status);
/* Whether a thread is still stuck, so that the libraries must not be shut down under it. */
bool session_left_threads(void);

/* Reads every host that is due, showing progress and asking for passphrases. */
const struct snapshot *session_gather(struct session *session);
/* As session_gather, and with --wait on until the request can be met. */
const struct snapshot *session_await(struct session *session);
bool session_is_met(const struct session *session, const struct snapshot *snapshot);
/* The exit status for the request, with the reason on stderr where it is not met. */
int session_verdict(const struct session *session, const struct snapshot *snapshot);
/* Says what came nearest to `request`, and returns EXIT_UNMET. */
int session_explain(const struct session *session, const struct snapshot *snapshot,
                    const struct request *request);
/* Under --wait, which began at `began`: waits a little, or is false once there is no point. */
bool session_wait_for_news(struct session *session, double began);
/* Prints the page, under --from with the document's age. */
void session_print(const struct session *session, struct page *page);
/* Says which hosts could not be read. Returns EXIT_UNREAD where none could, else EXIT_MET. */
int session_report_unread(const struct snapshot *snapshot);

#endif
