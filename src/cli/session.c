#include "gpufind/cli/session.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "gpufind/base/buffer.h"
#include "gpufind/base/clock.h"
#include "gpufind/base/interrupt.h"
#include "gpufind/base/text.h"
#include "gpufind/cli/command.h"
#include "gpufind/cli/from_document.h"
#include "gpufind/cli/output.h"
#include "gpufind/fleet/nearest.h"
#include "gpufind/fleet/partition.h"
#include "gpufind/fleet/place.h"

static const double WAIT_INTERVAL = 2;
static const double PROGRESS_DELAY = 0.3;
static const double PROGRESS_INTERVAL = 0.1;

static bool left_threads;

static bool refuse_near_command(const struct session *session, struct error *error)
{
    const struct options *options = session->options;
    if (options->command_was_named || options->arguments.count == 0)
        return true;
    const char *word = options->arguments.items[0];
    const char *meant = command_suggest(word);
    if (!meant || config_find_target(&session->config, word) ||
        transport_knows_alias(options->ssh_config, word))
        return true;
    return error_set(
        error, "unknown command '%s'; did you mean '%s'? For a host of that name: gpufind list %s",
        word, meant, word);
}

int session_load(struct session *session, struct options *options)
{
    *session = (struct session){.options = options};
    struct error error;
    const char *ssh_config = options->ssh_config;
    if (ssh_config && !text_equal(ssh_config, "none") && access(ssh_config, R_OK) != 0)
        return output_fail(EXIT_USAGE, "%s: %s; check the path after -F", ssh_config,
                           strerror(errno));
    if (!config_load(&session->config, options->selection.path, &error) ||
        !refuse_near_command(session, &error) ||
        !config_select(&session->config, &options->selection, &error))
        return output_fail(EXIT_USAGE, "%s", error.text);
    if (!session->config.path && options->selection.hosts.count == 0)
        output_note("no hosts.conf, so this machine only; add hosts with: gpufind init HOST...");
    if (session->config.unmatched.count > 0)
        output_note("--exclude: no host is called %s; check the spelling",
                    session->config.unmatched.items[0]);
    bool uses_cluster = false;
    for (size_t i = 0; i < session->config.target_count; i++)
        uses_cluster = uses_cluster || session->config.targets[i].group->is_cluster;
    if (uses_cluster && options->request.memory_mib > 0)
        output_note(
            "Slurm does not report GPU memory, so -m cannot be checked on a cluster; use --model");
    return EXIT_MET;
}

struct poll_options session_poll_options(const struct options *options, double interval)
{
    bool in_foreground = tcgetpgrp(STDIN_FILENO) == getpgrp();
    return (struct poll_options){
        .transport = {.ssh_config = options->ssh_config,
                      .carrier = options->carrier,
                      .may_prompt = in_foreground && !options->quiet},
        .max_age = options->max_age,
        .interval = options->wait > 0 && interval <= 0 ? WAIT_INTERVAL : interval,
    };
}

static struct label describe_age(const struct session *session)
{
    return units_label("Read from a document that is %s old.",
                       units_time(ceil(fmax(clock_wall() - session->document.time, 1))).text);
}

static int open_document(struct session *session, struct options *options)
{
    *session = (struct session){.options = options};
    struct error error;
    if (!from_document_load(options, &session->document, &error))
        return output_fail(EXIT_USAGE, "%s", error.text);
    if (options->json || options->command == &command_pick)
        output_note("%s", describe_age(session).text);
    return EXIT_MET;
}

void session_print(const struct session *session, struct page *page)
{
    if (session->options->from)
        line_add(page_add_line(page), STYLE_DIM, "%s", describe_age(session).text);
    output_page(page);
}

int session_open(struct session *session, struct options *options, double interval)
{
    if (options->from)
        return open_document(session, options);
    int status = session_load(session, options);
    struct poll_options poll_options = session_poll_options(options, interval);
    if (status == EXIT_MET)
        session->poller = poller_new(&session->config, &poll_options);
    return status;
}

int session_close(struct session *session, int status)
{
    output_progress_end();
    if (session->poller && !poller_free(session->poller))
        left_threads = true;
    else
        config_free(&session->config);
    session->poller = NULL;
    snapshot_free(&session->document);
    return status;
}

bool session_left_threads(void)
{
    return left_threads;
}

static void show_progress(const struct snapshot *snapshot, double seconds)
{
    enum { MAX_NAMED = 8 };
    struct buffer names = {0};
    size_t pending = 0;
    for (size_t i = 0; i < snapshot->count; i++)
        if (snapshot->hosts[i]->status == HOST_PENDING && pending++ < MAX_NAMED)
            buffer_item(&names, " ", "%s", snapshot->hosts[i]->name);
    if (pending > 0)
        output_progress("%zu of %zu hosts read, %.1fs; waiting for %s", snapshot->count - pending,
                        snapshot->count, seconds, names.data);
    buffer_clear(&names);
}

static void describe_connections(const struct session *session)
{
    for (size_t i = 0; i < session->config.target_count; i++) {
        const char *name = session->config.targets[i].name;
        const struct probe_report *report = poller_report(session->poller, name);
        if (report->recalled)
            output_note("%s: remembered", name);
        else if (report->carrier != CARRIER_AUTO)
            output_note("%s: %s%s%s, %s", name, carrier_names[report->carrier],
                        report->reason ? " because of " : "", text_or(report->reason, ""),
                        units_time(report->seconds).text);
    }
}

bool session_is_met(const struct session *session, const struct snapshot *snapshot)
{
    const struct request *request = &session->options->request;
    if (session->options->selection.cluster)
        return partition_choose(snapshot, request, &(struct partition_choice){0});
    return session->clusters_count ? match_anywhere(snapshot, request)
                                   : place_possible(snapshot, request);
}

static bool is_settled(struct session *session)
{
    if (!session->enough_to_fit)
        return false;
    const struct request *request = &session->options->request;
    if (session->options->quiet)
        return session_is_met(session, poller_snapshot(session->poller));
    return !poller_awaits(session->poller, PRIORITY_HIGH) &&
           !poller_wants_passphrase(session->poller) &&
           place_is_final(poller_snapshot(session->poller), request);
}

const struct snapshot *session_gather(struct session *session)
{
    if (!session->poller)
        return &session->document;
    double began = clock_now();
    double next_progress = began + PROGRESS_DELAY;
    for (bool settled = false; !settled && poller_outstanding(session->poller) > 0;) {
        settled = poller_step(session->poller, next_progress, -1) && is_settled(session);
        if (clock_now() >= next_progress) {
            show_progress(poller_snapshot(session->poller), clock_now() - began);
            next_progress = clock_now() + PROGRESS_INTERVAL;
        }
        if (poller_outstanding(session->poller) == 0 && poller_wants_passphrase(session->poller)) {
            output_progress_end();
            poller_unlock(session->poller);
        }
    }
    output_progress_end();
    if (session->options->verbose)
        describe_connections(session);
    return poller_snapshot(session->poller);
}

bool session_wait_for_news(struct session *session, double began)
{
    double deadline = began + session->options->wait;
    if (clock_now() >= deadline || !poller_has_future(session->poller))
        return false;
    char *wanted = request_describe(&session->options->request);
    output_progress("waiting for %s, %s so far", wanted,
                    units_time(ceil(clock_now() - began)).text);
    free(wanted);
    poller_step(session->poller, fmin(deadline, clock_now() + 1), -1);
    return true;
}

const struct snapshot *session_await(struct session *session)
{
    double began = clock_now();
    const struct snapshot *snapshot = session_gather(session);
    while (!session_is_met(session, snapshot) && session_wait_for_news(session, began))
        snapshot = poller_snapshot(session->poller);
    return snapshot;
}

int session_report_unread(const struct snapshot *snapshot)
{
    enum { MAX_NAMED = 5 };
    size_t failed = 0;
    for (size_t i = 0; i < snapshot->count; i++) {
        const struct host *host = snapshot->hosts[i];
        if (!host_was_read(host) && host->error && failed++ < MAX_NAMED)
            output_note("%s: %s: %s", host->name, host_status_names[host->status], host->error);
    }
    if (failed > MAX_NAMED)
        output_note("and %zu more hosts could not be read", failed - MAX_NAMED);
    if (snapshot_totals(snapshot).hosts_read > 0)
        return EXIT_MET;
    return output_fail(EXIT_UNREAD, "no host could be read; gpufind doctor shows why");
}

int session_verdict(const struct session *session, const struct snapshot *snapshot)
{
    const struct request *request = &session->options->request;
    if (session_is_met(session, snapshot))
        return EXIT_MET;
    if (snapshot_totals(snapshot).hosts_read == 0)
        return session_report_unread(snapshot);
    return session_explain(session, snapshot, request);
}

int session_explain(const struct session *session, const struct snapshot *snapshot,
                    const struct request *request)
{
    struct strings sentences = {0};
    char *wanted = request_describe(request);
    nearest_explain(snapshot, request, &sentences);
    output_note("cannot find %s%s. Nearest:", wanted,
                session->options->wait > 0 ? " before --wait ran out" : "");
    for (size_t i = 0; i < sentences.count; i++)
        output_note("  %s", sentences.items[i]);
    strings_free(&sentences);
    free(wanted);
    return EXIT_UNMET;
}
