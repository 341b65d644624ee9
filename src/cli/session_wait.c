/* --wait. It needs the verdict, which in turn needs the rest of the session. */
#include <math.h>

#include "gpufind/base/clock.h"
#include "gpufind/cli/output.h"
#include "gpufind/cli/session.h"
#include "gpufind/cli/verdict.h"

bool session_wait_for_news(struct session *session, double began)
{
    double deadline = began + session->options->wait;
    if (clock_now() >= deadline || !poller_will_ask_again(session->poller) ||
        verdict_is_hopeless(session))
        return false;
    char *wanted = request_describe(session->request);
    output_progress("waiting for %s, %s so far", wanted,
                    units_time(ceil(clock_now() - began)).text);
    free(wanted);
    poller_step(session->poller, fmin(deadline, clock_now() + 1), -1);
    if (session->on_news)
        session->on_news(session->context);
    return true;
}

const struct snapshot *session_await(struct session *session)
{
    double began = clock_now();
    const struct snapshot *snapshot = session_gather(session);
    while (!session->is_met(snapshot, session->request) && session_wait_for_news(session, began))
        snapshot = poller_snapshot(session->poller);
    return snapshot;
}
