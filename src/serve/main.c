/* gpufind-serve. This thread polls and publishes; requests are answered from what it published. */
#include <math.h>
#include <signal.h>

#include "gpufind/base/clock.h"
#include "gpufind/base/interrupt.h"
#include "gpufind/cli/command.h"
#include "gpufind/cli/output.h"
#include "gpufind/cli/program.h"
#include "gpufind/cli/session.h"
#include "gpufind/fleet/document.h"
#include "gpufind/serve/http.h"

static const double DEFAULT_INTERVAL = 4;
static const double MIN_PUBLISH_INTERVAL = 0.25;
static const double MAX_PUBLISH_INTERVAL = 1;

static struct session *open_session(struct options *options)
{
    struct session *session = xcalloc(1, sizeof *session);
    if (session_open(session, options,
                     options->interval > 0 ? options->interval : DEFAULT_INTERVAL) == EXIT_MET)
        return session;
    session_close(session, EXIT_USAGE);
    free(session);
    return NULL;
}

static void close_session(struct session *session)
{
    session_close(session, EXIT_MET);
    if (!session_left_threads()) /* a stuck thread still reads its configuration */
        free(session);
}

static bool reload(struct session **session)
{
    struct session *fresh = open_session((*session)->options);
    if (!fresh) {
        output_note("keeping the old configuration");
        return false;
    }
    close_session(*session);
    *session = fresh;
    output_note("reloaded: %zu host%s", fresh->config.target_count,
                text_plural((long)fresh->config.target_count));
    return true;
}

/* Returns the least time until the next edition: a large fleet's must not take all the time. */
static double publish(struct site *site, struct poller *poller)
{
    double began = clock_now();
    site_publish(site, document_write(poller_snapshot(poller), false));
    return fmax(MIN_PUBLISH_INTERVAL, 10 * (clock_now() - began));
}

static void keep_fresh(struct session **session, struct site *site, struct http *http)
{
    double earliest = 0;
    double latest = 0;
    double hold_until = 0; /* after a reload, the old edition stands while the hosts answer */
    for (int number; (number = interrupt_consume()) == 0 || number == SIGHUP;) {
        if (number == SIGHUP && reload(session))
            hold_until = clock_now() + DEFAULT_INTERVAL;
        struct poller *poller = (*session)->poller;
        if (poller_step(poller,
                        fmin(fmax(latest, clock_now() + 0.01), clock_now() + MIN_PUBLISH_INTERVAL),
                        -1))
            latest = earliest;
        if (poller_outstanding(poller) == 0 && poller_wants_passphrase(poller))
            poller_unlock(poller);
        if (clock_now() < latest || (clock_now() < hold_until && poller_outstanding(poller) > 0))
            continue;
        double pause = publish(site, poller);
        earliest = clock_now() + pause;
        latest = clock_now() + fmax(pause, MAX_PUBLISH_INTERVAL);
        http_cut_dawdlers(http);
    }
}

static int serve_on(struct access *access, struct session **session)
{
    struct site *site = site_new();
    publish(site, (*session)->poller);
    signal(SIGHUP, SIG_DFL); /* under nohup too, it means reload */
    interrupt_catch();
    struct http *http = http_start(access, site);
    if (http) {
        output_note("serving %s", access->url);
        keep_fresh(session, site, http);
        http_stop(http);
    }
    site_free(site);
    return http ? EXIT_MET
                : output_fail(EXIT_USAGE,
                              "libmicrohttpd would not start; check the limit on open files");
}

static int serve(struct options *options)
{
    struct session *session = open_session(options);
    if (!session)
        return EXIT_USAGE;
    struct access access;
    struct error error;
    int status = access_open(&access, options, &error) ? serve_on(&access, &session)
                                                       : output_fail(EXIT_USAGE, "%s", error.text);
    access_free(&access);
    close_session(session);
    return status;
}

int main(int argc, char **argv)
{
    return program_run(argc, argv, serve);
}
