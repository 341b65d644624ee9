/* Finds out from the journal and the hosts how a batch stands, and takes it over. */
#include <poll.h>
#include <string.h>

#include "gpufind/base/clock.h"
#include "gpufind/batch/host_records.h"
#include "gpufind/batch/resume.h"
#include "gpufind/batch/turn.h"
#include "gpufind/cli/batch_call.h"
#include "gpufind/cli/job_search.h"
#include "gpufind/cli/output.h"

#define STARTED_ON "another gpufind has run this batch, and may have started lines on %s, "
#define UNHEARD "which does not answer or is not among the hosts"
#define TRY_AGAIN "Try again with that host, or add --retry-unknown if it is gone for good"

static const double LOCK_TIMEOUT = 60;

int batch_call_open_journal(struct batch_call *call)
{
    struct error error;
    const char *identity = call->file.identity;
    if (call->options->status || call->options->dry_run) {
        enum journal_access access = journal_peek(&call->journal, identity, &error);
        call->settings.runs_elsewhere = access == JOURNAL_IN_USE;
        return access == JOURNAL_FAILED ? output_fail(EXIT_USAGE, "%s", error.text) : EXIT_MET;
    }
    enum journal_access access = journal_open(&call->journal, identity, &error);
    for (double deadline = clock_now() + LOCK_TIMEOUT;
         call->options->cancel && access == JOURNAL_IN_USE && clock_now() < deadline;) {
        journal_request_cancel(&call->journal);
        poll(NULL, 0, 10);
        journal_close(&call->journal);
        access = journal_open(&call->journal, identity, &error);
    }
    return access == JOURNAL_OPEN ? EXIT_MET : output_fail(EXIT_USAGE, "%s", error.text);
}

/* A host whose GPUs cannot be read may still list its records. */
static bool was_reached(const struct host *host)
{
    return host_was_read(host) || host->status == HOST_NO_DRIVER || host->status == HOST_ERROR;
}

/* A run has just read the hosts, and does not wait a second time for the silent ones. */
static struct strings hosts_to_ask(const struct batch_call *call)
{
    if (call->settings.purpose != BATCH_TO_RUN)
        return job_search_every_host(call->session);
    const struct snapshot *snapshot = poller_snapshot(call->session->poller);
    struct strings hosts = {0};
    for (size_t i = 0; i < snapshot->count; i++)
        if (was_reached(snapshot->hosts[i]))
            strings_add(&hosts, snapshot->hosts[i]->name);
    return hosts;
}

/* A batch that waits on the hosts may have no record yet, so its submissions stand in for some. */
static void identify(struct batch_call *call, const struct listed_jobs *records,
                     struct stored_batches *found)
{
    struct batch_settings *settings = &call->settings;
    struct listed_jobs all = {0};
    for (size_t i = 0; i < records->count; i++)
        *APPEND(all.items, all.count) = records->items[i];
    for (size_t i = 0; i < found->count; i++)
        *APPEND(all.items, all.count) =
            (struct listed_job){.description = found->items[i].description, .made = clock_wall()};
    if (!call->is_by_name)
        settings->identity.id =
            host_records_identify(&all, call->file.identity, call->file.absolute, &call->jobs);
    free(all.items);
    settings->ran_elsewhere = host_records_have_news(records, &call->journal, &settings->identity);
    for (size_t i = 0; i < found->count; i++) {
        struct stored_batch *stored = &found->items[i];
        if (!host_records_adopt(&stored->description, &settings->identity))
            continue;
        settings->ran_elsewhere |= !host_records_is_own(&call->journal, stored->id);
        settings->is_stored = true;
        *APPEND(call->stored.items, call->stored.count) = *stored;
        *stored = (struct stored_batch){0};
    }
}

/* The roster has the lines if the file does not. */
static void take_roster(struct batch_call *call, struct listed_batches *batches,
                        const struct strings *hosts)
{
    struct batch_settings *settings = &call->settings;
    struct listed_batch *listed = listed_batches_find(batches, settings->identity.id.text);
    if (!listed)
        return;
    call->listed = *listed;
    *listed = (struct listed_batch){0};
    listed = &call->listed;
    settings->identity.round = MAX(settings->identity.round, listed->head.round);
    if (settings->purpose == BATCH_TO_RUN)
        return;
    batch_search_look(call->session, hosts, listed);
    if (call->jobs.count == 0)
        call->jobs = listed_batch_file(listed);
    call->silent_host = xstrdup(listed->silent_host);
    settings->runs_elsewhere |= settings->purpose == BATCH_TO_SHOW && listed->client == CLIENT_RUNS;
}

/* For --status: the records tell nothing of a line that waits again, or that ended without one. */
static void import_roster(struct batch_call *call)
{
    for (size_t i = 0; i < call->listed.count; i++) {
        const struct listed_line *line = &call->listed.lines[i];
        const struct roster_line *told = &line->told;
        const struct job_attempt *known = journal_find(&call->journal, told->key);
        struct job_attempt attempt = {.key = told->key,
                                      .id = (char *)text_or(told->id, ""),
                                      .host = (char[]){""},
                                      .state = line->state,
                                      .exit_status = told->exit_status,
                                      .tries = UNKNOWN,
                                      .reason = told->reason};
        bool is_behind = !known || (known->state != LINE_ACTIVE && known->state != line->state &&
                                    known->serial <= told->serial);
        if (known && known->state == LINE_FAILED && line->state == LINE_WAITING) {
            attempt = *known;
            attempt.again = true;
        } else if (known && told->state == LINE_CANCELLED && text_equal(known->id, told->id)) {
            attempt = *known;
            attempt.state = LINE_CANCELLED;
        } else if (line->job || line->state == LINE_UNKNOWN || !is_behind) {
            continue;
        }
        journal_note(&call->journal, &attempt, &(struct error){0});
    }
}

static bool has_answer(const struct strings *hosts, size_t first, const struct strings *answered)
{
    for (size_t i = first; i < hosts->count; i++)
        if (strings_contain(answered, hosts->items[i]))
            return true;
    return hosts->count <= first;
}

/* A home that holds lines of the batch goes on with them, whether or not it answers. */
static bool check_homes(struct batch_call *call, const struct strings *answered,
                        struct error *error)
{
    const struct batch_settings *settings = &call->settings;
    char *silent = NULL;
    for (size_t i = 0; i < call->journal.stored_on.count; i++) {
        struct strings words = {0};
        strings_split(&words, call->journal.stored_on.items[i], " ");
        if (!has_answer(&words, 1, answered))
            alloc_replace(&silent, xstrdup(words.items[1]));
        strings_free(&words);
    }
    for (size_t i = 0; i < call->stored.count; i++)
        if (!has_answer(&call->stored.items[i].hosts, 0, answered))
            alloc_replace(&silent, xstrdup(call->stored.items[i].hosts.items[0]));
    if (silent)
        alloc_replace(&call->silent_host, silent);
    return !silent || settings->purpose != BATCH_TO_RUN || settings->retries_unknown ||
           error_set(error,
                     "lines of this batch were left to wait on %s, " UNHEARD
                     ", and may have run them. " TRY_AGAIN,
                     silent);
}

/* Once every home is known to be closed, and its records have been read. */
static bool forget_homes(struct batch_call *call, struct error *error)
{
    struct journal *journal = &call->journal;
    if ((journal->stored_on.count == 0 && !journal->obstacle) ||
        (call->silent_host && call->settings.purpose != BATCH_TO_RUN))
        return true;
    strings_free(&journal->stored_on);
    alloc_replace(&journal->obstacle, NULL);
    return journal_note_waiting(journal, error);
}

static bool import(struct batch_call *call, const struct listed_jobs *records, struct error *error)
{
    struct batch_settings *settings = &call->settings;
    return host_records_import(records, &call->journal, &settings->identity, error) &&
           (settings->purpose != BATCH_TO_RUN ||
            resume_check_conditions(&call->journal, &call->jobs, settings, error));
}

/* A line whose try has failed counts too, since its retry may have gone to another host. */
static bool has_line_to_run(const struct batch_call *call, const struct journal *seen)
{
    for (size_t i = 0; i < call->jobs.count; i++) {
        const struct job_attempt *attempt = journal_find(seen, call->jobs.lines[i].key);
        if (!attempt || (attempt->state != LINE_ACTIVE && attempt->state != LINE_SUCCEEDED))
            return true;
    }
    return false;
}

static bool knows_try(const struct journal *journal, const struct roster_line *line)
{
    const struct job_attempt *attempt = journal_find(journal, line->key);
    return attempt && attempt->serial >= line->serial;
}

/* The roster's hosts are only those of the last run, but its lines tell of the earlier ones too. */
static bool check_roster_lines(struct batch_call *call, const struct journal *seen,
                               struct error *error)
{
    batch_search_read_lines(call->session, &call->listed);
    for (size_t i = 0; i < call->listed.count; i++) {
        const struct roster_line *line = &call->listed.lines[i].told;
        if ((line->state == LINE_SUCCEEDED || line->state == LINE_ACTIVE) && line->id &&
            !knows_try(seen, line) && !knows_try(&call->journal, line))
            return error_set(
                error, "another gpufind has started line %ld on a host " UNHEARD ". " TRY_AGAIN,
                line->number);
    }
    return true;
}

static bool has_own_roster(const struct batch_call *call)
{
    char *machine = job_client_name();
    bool is_own = !call->settings.ran_elsewhere && text_equal(call->listed.head.client, machine) &&
                  text_equal(call->listed.head.journal, call->journal.path);
    free(machine);
    return is_own;
}

/* Only the roster tells which homes another client has used, and -x does not undo what ran there.
 */
static bool check_roster(struct batch_call *call, const struct journal *seen, struct error *error)
{
    const struct listed_batch *listed = &call->listed;
    if (!listed->head.id || has_own_roster(call))
        return true;
    for (size_t i = 0; i < listed->head.hosts.count; i++)
        if (!strings_contain(&listed->covered, listed->head.hosts.items[i]))
            return error_set(error, STARTED_ON UNHEARD ". " TRY_AGAIN, listed->head.hosts.items[i]);
    return call->settings.fresh || check_roster_lines(call, seen, error);
}

/* Another client may have started a line on a host that does not answer now. */
static bool check_silent_hosts(struct batch_call *call, const struct listed_jobs *records,
                               const struct strings *answered, struct error *error)
{
    const struct batch_settings *settings = &call->settings;
    const struct config *config = &call->session->config;
    const char *host = NULL;
    for (size_t i = 0; settings->ran_elsewhere && i < config->target_count; i++)
        if (!strings_contain(answered, config->targets[i].name))
            host = config->targets[i].name;
    if (host)
        alloc_replace(&call->silent_host, xstrdup(host));
    if (settings->purpose != BATCH_TO_RUN || settings->retries_unknown)
        return true;
    struct journal seen = {.fd = -1};
    struct batch_identity identity = settings->identity;
    host_records_import(records, &seen, &identity, &(struct error){0});
    bool may_repeat = !settings->fresh && has_line_to_run(call, &seen);
    /* Lines that are stored in a silent home would go on beside those of a fresh run. */
    bool is_safe = (!may_repeat && !settings->is_stored) || check_roster(call, &seen, error);
    journal_close(&seen);
    if (!is_safe || !host || !may_repeat)
        return is_safe;
    return error_set(error,
                     STARTED_ON
                     "which does not answer. Try again when it does, or leave it out with -x %s",
                     host, host);
}

/* The records are listed again, since another client may have started a job meanwhile. */
static bool take_over(struct batch_call *call, struct strings *hosts, struct error *error)
{
    enum { MAX_TRIES = 2 };
    const struct remote *remote = poller_remote(call->session->poller);
    struct batch_identity *identity = &call->settings.identity;
    bool imported = true;
    long long latest = 0;
    struct strings unclosed = {0};
    for (int tries = 0; imported && tries < MAX_TRIES && (tries == 0 || latest > identity->turn);
         tries++) {
        identity->turn = turn_after(remote, latest);
        struct strings asked = {0};
        strings_extend(&asked, hosts);
        struct task *tasks = xcalloc(asked.count, sizeof *tasks);
        for (size_t i = 0; i < asked.count; i++)
            turn_take(&tasks[i], remote, asked.items[i], identity);
        struct listed_jobs records =
            batch_search_jobs(call->session, hosts, identity->id.text, false, NULL);
        strings_free(&unclosed);
        for (size_t i = 0; i < asked.count; i++) {
            if (tasks[i].done)
                latest = MAX(latest, turn_latest(&tasks[i]));
            if (!tasks[i].done || !sections_find(&tasks[i].output, "closed"))
                strings_add(&unclosed, asked.items[i]);
            remote_discard(remote, asked.items[i], &tasks[i]);
        }
        imported = import(call, &records, error);
        listed_jobs_free(&records);
        free(tasks);
        strings_free(&asked);
    }
    for (size_t i = 0; i < unclosed.count; i++)
        strings_remove(hosts, unclosed.items[i]);
    strings_free(&unclosed);
    return imported && check_homes(call, hosts, error) && forget_homes(call, error);
}

int batch_call_resume(struct batch_call *call)
{
    struct batch_settings *settings = &call->settings;
    struct batch_identity *identity = &settings->identity;
    struct error error;
    if (!resume_migrate_keys(&call->journal, &call->jobs, &error))
        return output_fail(EXIT_USAGE, "%s", error.text);
    struct strings hosts = hosts_to_ask(call);
    const struct remote *remote = poller_remote(call->session->poller);
    struct changes asking = {0};
    stored_batches_ask(&asking, remote, &hosts); /* a host does its tasks in their order */
    struct listed_batches batches = {0};
    struct listed_jobs records =
        batch_search_jobs(call->session, &hosts, identity->id.text, false, &batches);
    struct stored_batches found = stored_batches_collect(&asking);
    changes_clear(&asking, remote);
    identify(call, &records, &found);
    stored_batches_free(&found);
    take_roster(call, &batches, &hosts);
    listed_batches_free(&batches);
    bool only_reads = call->options->status || call->options->dry_run;
    if (only_reads && records.count >= LISTING_MAX_RECORDS) {
        listed_jobs_free(&records);
        records = batch_search_jobs(call->session, &hosts, identity->id.text, false, NULL);
    }
    bool ready = check_homes(call, &hosts, &error) &&
                 check_silent_hosts(call, &records, &hosts, &error) &&
                 import(call, &records, &error) && (only_reads || take_over(call, &hosts, &error));
    if (call->options->status)
        import_roster(call);
    else if (ready && !only_reads && settings->is_stored && settings->purpose == BATCH_TO_RUN &&
             !settings->stores)
        output_note("the lines that waited on the hosts now wait for this gpufind; --detach leaves "
                    "them there");
    identity->round += settings->fresh;
    listed_jobs_free(&records);
    call->hosts = hosts;
    return ready ? EXIT_MET : output_fail(EXIT_USAGE, "%s", error.text);
}
