/* The ways in which a command waits for its hosts. All are built on session_wait. */
#include <math.h>

#include "gpufind/base/clock.h"
#include "gpufind/base/interrupt.h"
#include "gpufind/place/fit.h"
#include "gpufind/place/place.h"
#include "gpufind/session/session.h"

static const double PROGRESS_DELAY = 0.3;
static const double PROGRESS_INTERVAL = 0.1;
static const double TICK = 0.01;

/* Hosts that were down get this much of the others' time on top, in case they are back. */
static const double DOWN_HOST_GRACE = 0.05;

static bool has_ended(const struct wakeup *wait)
{
    for (size_t i = 0; i < wait->fd_count; i++)
        if (wait->fds[i].revents)
            return true;
    return !wait->ignores_news || interrupt_pending() || clock_now() >= wait->until;
}

bool session_wait(struct session *session, struct wakeup wait)
{
    bool news = false;
    do
        news = poller_step(session->poller, wait.until, wait.fds, wait.fd_count) || news;
    while (!has_ended(&wait));
    return news;
}

void session_tick(struct session *session)
{
    session_wait(session, (struct wakeup){.until = clock_now() + TICK});
}

void session_await_task(struct session *session, const struct task *task)
{
    while (!task->done)
        session_tick(session);
}

static void show_progress(const struct session *session, double seconds)
{
    struct poller *poller = session->poller;
    const struct snapshot *snapshot = poller_snapshot(poller);
    enum { MAX_NAMED = 8 };
    struct buffer names = {0};
    size_t pending = 0;
    for (size_t i = 0; i < snapshot->count; i++)
        if (poller_is_outstanding(poller, snapshot->hosts[i]->name) && pending++ < MAX_NAMED)
            buffer_item(&names, " ", "%s", snapshot->hosts[i]->name);
    if (pending > 0)
        session->output->progress("%zu of %zu hosts read, %.1fs; waiting for %s",
                                  snapshot->count - pending, snapshot->count, seconds, names.data);
    buffer_clear(&names);
}

static void describe_connections(const struct session *session)
{
    for (size_t i = 0; i < session->config.target_count; i++) {
        const char *name = session->config.targets[i].name;
        const struct probe_report *report = poller_report(session->poller, name);
        if (report->cached)
            session->output->note("%s: remembered", name);
        else if (report->delegated)
            session->output->note("%s: through the background process, %s", name,
                                  units_time(report->seconds).text);
        else if (report->carrier != CARRIER_AUTO)
            session->output->note("%s: %s%s%s, %s", name, carrier_names[report->carrier],
                                  report->reason ? " because of " : "", text_or(report->reason, ""),
                                  units_time(report->seconds).text);
    }
}

static bool is_settled(struct session *session)
{
    if (!session->stops_early)
        return false;
    if (session->output->quiet) /* any place that fits gives the same exit status */
        return session->is_met(poller_snapshot(session->poller), session->request);
    return !poller_awaits(session->poller, PRIORITY_HIGH) &&
           !poller_wants_passphrase(session->poller) &&
           place_is_final(poller_snapshot(session->poller), session->request);
}

/* Whether the answer is "yes", and only hosts that are presumed down have yet to reply. */
static bool awaits_only_down_hosts(struct session *session)
{
    if (!session->skips_down_hosts ||
        poller_presumed_down(session->poller) < poller_outstanding(session->poller) ||
        poller_wants_passphrase(session->poller))
        return false;
    const struct snapshot *snapshot = poller_snapshot(session->poller);
    return session->is_met ? session->is_met(snapshot, session->request)
                           : snapshot_totals(snapshot).hosts_read > 0;
}

const struct snapshot *session_gather(struct session *session)
{
    if (!session->poller)
        return &session->document;
    double began = clock_now();
    double next_progress = began + PROGRESS_DELAY;
    double end = INFINITY;
    while (clock_now() < end && poller_outstanding(session->poller) > 0) {
        if (session_wait(session, (struct wakeup){.until = fmin(next_progress, end)}) &&
            is_settled(session))
            end = 0;
        else if (isinf(end) && awaits_only_down_hosts(session))
            end = clock_now() + DOWN_HOST_GRACE * (clock_now() - began);
        if (clock_now() >= next_progress) {
            show_progress(session, clock_now() - began);
            next_progress = clock_now() + PROGRESS_INTERVAL;
        }
        if (poller_outstanding(session->poller) == 0 && poller_wants_passphrase(session->poller)) {
            session->output->end_progress();
            poller_unlock(session->poller);
        }
    }
    session->output->end_progress();
    if (session->on_news)
        session->on_news(session->context);
    if (!session->options->selection.starts_work)
        session_check_exclusions(session);
    if (session->output->verbose)
        describe_connections(session);
    return poller_snapshot(session->poller);
}

enum feasibility session_feasibility(const struct session *session, const struct snapshot *snapshot)
{
    const struct request *request = session->request;
    if (session->options->selection.cluster)
        return feasible_on_clusters(snapshot, request);
    enum feasibility machines = feasible_on_machines(snapshot, request);
    bool takes_clusters = session->is_met == fit_anywhere && fit_clusters_can_tell(request);
    return takes_clusters && machines != FEASIBLE
               ? MIN(machines, feasible_on_clusters(snapshot, request))
               : machines;
}

/* Whether no wait could meet the request. Says so once if only an unread host could. */
static bool is_hopeless(struct session *session)
{
    const struct snapshot *snapshot = poller_snapshot(session->poller);
    enum feasibility feasibility = session_feasibility(session, snapshot);
    struct totals totals = snapshot_totals(snapshot);
    if (feasibility == FEASIBLE_UNREAD && totals.hosts_read > 0 && totals.hosts_pending == 0 &&
        !session->told_hopeless) {
        char *wanted = request_describe(session->request);
        struct error no_folder;
        if (feasible_but_for_folder(snapshot, session->request, &no_folder))
            session->output->note("%s", no_folder.text);
        else
            session->output->note("no host that was read could ever give %s", wanted);
        session->output->note("waiting for those that could not be read");
        free(wanted);
        session->told_hopeless = true;
    }
    return feasibility == FEASIBLE_NEVER;
}

bool session_wait_for_news(struct session *session, double began, double pause)
{
    double deadline = began + session->options->wait;
    if (clock_now() >= deadline || !poller_will_ask_again(session->poller) || is_hopeless(session))
        return false;
    char *wanted = request_describe(session->request);
    session->output->progress("waiting for %s, %s so far", wanted,
                              units_time(ceil(clock_now() - began)).text);
    free(wanted);
    session_wait(session, (struct wakeup){.until = fmin(deadline, clock_now() + pause)});
    if (session->on_news)
        session->on_news(session->context);
    return true;
}

const struct snapshot *session_await(struct session *session)
{
    double began = clock_now();
    const struct snapshot *snapshot = session_gather(session);
    while (!session->is_met(snapshot, session->request) && session_wait_for_news(session, began, 1))
        snapshot = poller_snapshot(session->poller);
    return snapshot;
}
