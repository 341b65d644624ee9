#include "gpufind/cli/job_search.h"

#include <math.h>

#include "gpufind/base/clock.h"
#include "gpufind/base/interrupt.h"
#include "gpufind/base/text.h"
#include "gpufind/cli/command.h"
#include "gpufind/cli/output.h"
#include "gpufind/job/control.h"
#include "gpufind/job/pending.h"
#include "gpufind/job/remembered.h"

/* A wrapper restores a removed record within a second. */
static const double MISSING_TIMEOUT = 5;

int job_search_open(struct session *session, const struct session_options *options)
{
    int status = session_open(session, options, (struct poll_options){.keep = true, .brief = true});
    if (status == EXIT_MET)
        poller_pause(session->poller, true);
    return status;
}

void job_search_await(struct session *session, const struct task *task)
{
    poller_await(session->poller, task);
}

void job_search_pause(struct session *session, double seconds)
{
    for (double until = clock_now() + seconds; clock_now() < until && !interrupt_pending();)
        poller_step(session->poller, until, -1);
}

static struct strings every_host(const struct session *session)
{
    struct strings hosts = {0};
    for (size_t i = 0; i < session->config.target_count; i++)
        strings_add(&hosts, session->config.targets[i].name);
    return hosts;
}

/* An id is unique, so once its job's own host has answered, the others have nothing to add. */
static bool has_every_id(const struct listing *listing)
{
    const struct strings *words = listing->query.words;
    if (!words)
        return false;
    struct listed_jobs jobs = listing_collect(listing);
    bool all = true;
    for (size_t i = 0; all && i < words->count; i++) {
        const struct listed_job *job = listed_jobs_find(&jobs, words->items[i]);
        all = job && !job->pending;
        for (size_t j = 0; all && j < listed_job_part_count(job); j++) {
            const struct listed_job *part = listed_job_part(job, j);
            all = text_equal(part->host, part->description.host) &&
                  listing_has_answer_from(listing, part->host);
        }
    }
    listed_jobs_free(&jobs);
    return all;
}

/* The longest deadline among the hosts that are still to answer. */
static double patience(const struct listing *listing)
{
    double seconds = 0;
    for (size_t i = 0; i < listing->count; i++)
        if (!listing->hosts[i].task.done)
            seconds = fmax(
                seconds,
                remote_target(listing->remote, listing->hosts[i].name)->group->settings.timeout);
    return seconds;
}

static void await_answers(struct session *session, struct listing *listing)
{
    size_t done = listing_step(listing);
    double last_news = clock_now();
    while (done < listing->count && clock_now() < last_news + patience(listing)) {
        poller_step(session->poller, last_news + patience(listing), -1);
        size_t done_before = done;
        done = listing_step(listing);
        if (done > done_before && has_every_id(listing))
            break;
        if (done > done_before)
            last_news = clock_now();
    }
}

static struct listed_jobs ask(struct session *session, const struct strings *hosts,
                              struct listing_query query, struct listing *listing)
{
    listing_start(listing, poller_remote(session->poller), hosts, query);
    await_answers(session, listing);
    if (poller_wants_passphrase(session->poller)) {
        listing_free(listing);
        poller_unlock(session->poller);
        listing_start(listing, poller_remote(session->poller), hosts, query);
        await_answers(session, listing);
    }
    return listing_collect(listing);
}

static const char *failure_of(const struct listing_host *host)
{
    return host->task.done ? host->task.error.text : "no answer in time";
}

static int report_failures(const struct listing *listing)
{
    enum { MAX_NAMED = 5 };
    size_t failed = 0;
    for (const struct listing_host *host = listing->hosts; host < listing->hosts + listing->count;
         host++)
        if (!host->task.ran && failed++ < MAX_NAMED)
            output_note("%s: %s", host->name, failure_of(host));
    if (failed > MAX_NAMED)
        output_note("and %zu more hosts did not answer", failed - MAX_NAMED);
    return failed < listing->count
               ? EXIT_MET
               : output_fail(EXIT_UNREAD, "no host answered; gpufind doctor shows why");
}

int job_search_list(struct session *session, struct listing_query query, struct listed_jobs *jobs)
{
    struct strings hosts = every_host(session);
    struct listing listing;
    *jobs = ask(session, &hosts, query, &listing);
    remembered_jobs_update(&listing, jobs);
    int status = report_failures(&listing);
    for (size_t i = 0; i < listing.count; i++) {
        if (listing_was_cut(&listing.hosts[i])) {
            output_note("%s has more jobs than the latest %d that are shown", listing.hosts[i].name,
                        LISTING_MAX_RECORDS);
            break;
        }
    }
    listing_free(&listing);
    strings_free(&hosts);
    return status;
}

/* Moves the job for each word from `found` to `jobs`, once. */
static bool select_jobs(struct listed_jobs *found, const struct strings *words,
                        struct listed_jobs *jobs, struct error *error)
{
    struct strings ids = {0};
    bool valid = true;
    for (size_t i = 0; valid && i < words->count; i++) {
        const struct listed_job *job = listed_jobs_select(found, words->items[i], error);
        valid = job != NULL;
        if (job)
            strings_add_once(&ids, job->id);
    }
    for (size_t i = 0; valid && i < ids.count; i++) {
        struct listed_job *job = listed_jobs_find(found, ids.items[i]);
        *APPEND(jobs->items, jobs->count) = *job;
        *job = (struct listed_job){0};
    }
    strings_free(&ids);
    return valid;
}

/* A name that only an ended job has may well mean a later job, on a host that did not answer. */
static int check_names(const struct listing *listing, const struct listed_jobs *jobs)
{
    bool all_answered = true;
    for (size_t i = 0; i < listing->count; i++)
        all_answered = all_answered && listing->hosts[i].task.ran;
    for (size_t i = 0; !all_answered && i < jobs->count; i++) {
        const struct listed_job *job = &jobs->items[i];
        if (listed_job_is_open(job) ||
            !strings_contain(listing->query.words, job->description.name) ||
            remembered_jobs_is_latest(job))
            continue;
        report_failures(listing);
        return output_fail(EXIT_UNREAD,
                           "a later job there may be called '%s' too; for the one that has ended, "
                           "give its id: %s",
                           job->description.name, job->id);
    }
    return EXIT_MET;
}

int job_search_find(struct session *session, const struct strings *words, struct listed_jobs *jobs)
{
    *jobs = (struct listed_jobs){0};
    if (words->count == 0 || strings_contain(words, ""))
        return output_fail(EXIT_USAGE, "give a job's id or name; gpufind jobs lists them");
    struct strings hosts = every_host(session);
    struct listing listing;
    struct listed_jobs found =
        ask(session, &hosts, (struct listing_query){words, .asks_scheduler = true}, &listing);
    remembered_jobs_update(&listing, &found);
    struct error error = {0};
    int status = EXIT_MET;
    if (select_jobs(&found, words, jobs, &error)) {
        status = check_names(&listing, jobs);
    } else {
        status = error.kind == ERROR_REJECTED ? EXIT_MET : report_failures(&listing);
        if (status == EXIT_MET)
            status = output_fail(EXIT_USAGE, "%s", error.text);
    }
    listed_jobs_free(&found);
    listing_free(&listing);
    strings_free(&hosts);
    return status;
}

void job_search_signal(struct session *session, const struct listed_jobs *jobs, const char *signal)
{
    const struct remote *remote = poller_remote(session->poller);
    size_t count = 0;
    const struct listed_job **parts = listed_jobs_parts(jobs, &count);
    struct task *tasks = xcalloc(count, sizeof *tasks);
    for (size_t i = 0; i < count; i++) {
        const struct listed_job *part = parts[i];
        if (!listed_job_is_open(part) || (part->state == LISTED_UNKNOWN && !part->pending))
            tasks[i].done = true;
        else if (part->pending)
            pending_kill(&tasks[i], remote, part->host, part->id);
        else
            job_signal(&tasks[i], remote, part->host,
                       &(struct strings){(char *[]){part->id, NULL}, 1}, signal);
    }
    for (size_t i = 0; i < count; i++) {
        job_search_await(session, &tasks[i]);
        task_clear(&tasks[i]);
    }
    free(tasks);
    free(parts);
}

struct job_follower job_follower_new(struct session *session, struct listed_jobs *jobs)
{
    return (struct job_follower){.session = session, .jobs = jobs, .began = clock_now()};
}

/* The host that can judge the job, if that is configured; else the one that listed it. */
static const char *host_to_ask(const struct session *session, const struct listed_job *job)
{
    const char *own = job->state == LISTED_UNKNOWN ? listed_job_place(job) : NULL;
    return own && config_find_target(&session->config, own) ? own : job->host;
}

static bool is_due_to_ask_scheduler(struct job_follower *follower, const struct strings *hosts)
{
    if (!follower->in_a_hurry && clock_now() < follower->next_scheduler_check)
        return false;
    double interval = 0;
    for (size_t i = 0; i < hosts->count; i++)
        interval = fmax(interval, config_find_target(&follower->session->config, hosts->items[i])
                                      ->group->settings.min_interval);
    follower->next_scheduler_check = clock_now() + interval;
    return true;
}

/* For a job whose record is there, while no host that answers can judge it. */
static void note_out_of_sight(struct job_follower *follower, const struct listed_job *job)
{
    if (!follower->told_out_of_sight && job->pending)
        output_note(
            "the machine that is to start job %s has gone silent; to give up: gpufind kill %s",
            job->id, job->id);
    else if (!follower->told_out_of_sight)
        output_note("job %s runs on a host that was not asked; add -H %s", job->id,
                    listed_job_place(job));
    follower->told_out_of_sight = true;
}

/* The first host that has a part of a job and did not answer, or NULL. */
static const char *find_silent_host(struct job_follower *follower, const struct listing *listing)
{
    size_t count = 0;
    const struct listed_job **parts = listed_jobs_parts(follower->jobs, &count);
    const char *silent = NULL;
    for (size_t i = 0; !silent && i < count; i++) {
        const char *name = host_to_ask(follower->session, parts[i]);
        if (parts[i]->state != LISTED_UNKNOWN || !listing_has_asked(listing, name))
            continue;
        if (listing_has_answer_from(listing, name))
            note_out_of_sight(follower, parts[i]);
        else
            silent = name;
    }
    free(parts);
    return silent;
}

/* Says so once when a host falls silent, and when all answer again. False for a refused login. */
static bool note_silence(struct job_follower *follower, const struct listing *listing)
{
    const char *name = find_silent_host(follower, listing);
    const struct host *host =
        name ? snapshot_find(poller_snapshot(follower->session->poller), name) : NULL;
    if (host && (host->status == HOST_AUTH || host->status == HOST_KEY)) {
        output_fail(EXIT_UNREAD, "%s: %s", name, host->error);
        return false;
    }
    if (name && !follower->told_silence)
        output_note("%s does not answer; waiting for it", name);
    if (!name && follower->told_silence)
        output_note("the connection is back");
    follower->told_silence = name != NULL;
    return true;
}

/* Returns whether a host that answered no longer has the record of one of the jobs. */
static bool take_news(struct job_follower *follower, const struct listing *listing,
                      struct listed_jobs *news)
{
    bool gives_up =
        follower->missing_since > 0 && clock_now() > follower->missing_since + MISSING_TIMEOUT;
    bool any_missing = false;
    for (size_t i = 0; i < follower->jobs->count; i++) {
        struct listed_job *job = &follower->jobs->items[i];
        struct listed_job *fresh = listed_jobs_find(news, job->id);
        if (!listed_job_is_open(job))
            continue;
        if (fresh) {
            listed_job_clear(job);
            *job = *fresh;
            *fresh = (struct listed_job){0};
        } else if (!listing_has_answer_from(listing, host_to_ask(follower->session, job))) {
            job->state = LISTED_UNKNOWN;
            for (size_t j = 0; j < job->rank_count; j++)
                if (listed_job_is_open(&job->ranks[j]))
                    job->ranks[j].state = LISTED_UNKNOWN;
        } else if (gives_up) {
            job->state = LISTED_LOST;
        } else {
            any_missing = true;
        }
    }
    return any_missing;
}

/* A rank that merely has no record just now does not count. */
static bool has_failed_rank(const struct listed_job *job)
{
    for (size_t i = 0; i < job->rank_count; i++)
        if (!listed_job_is_open(&job->ranks[i]) && job->ranks[i].state != LISTED_SUCCEEDED &&
            job->ranks[i].log)
            return true;
    return false;
}

/* Hosts that share no home cannot tell each other that a rank has failed. */
static void stop_ranks_of_failed_jobs(struct job_follower *follower)
{
    for (struct listed_job *job = follower->jobs->items;
         job < follower->jobs->items + follower->jobs->count; job++) {
        bool has_untold_rank = false;
        for (size_t i = 0; i < job->rank_count; i++)
            has_untold_rank = has_untold_rank ||
                              (job->ranks[i].state == LISTED_RUNNING && !job->ranks[i].stopping);
        if (has_untold_rank && has_failed_rank(job))
            job_search_signal(follower->session, &(struct listed_jobs){job, 1}, "TERM");
    }
}

bool job_follower_refresh(struct job_follower *follower)
{
    struct strings ids = {0};
    /* A pending job's record moves to the host that the job starts on. */
    struct strings hosts =
        follower->missing_since > 0 ? every_host(follower->session) : (struct strings){0};
    for (size_t i = 0; i < follower->jobs->count; i++) {
        const struct listed_job *job = &follower->jobs->items[i];
        if (!listed_job_is_open(job))
            continue;
        strings_add(&ids, job->id);
        for (size_t j = 0; j < listed_job_part_count(job); j++)
            strings_add_once(&hosts, host_to_ask(follower->session, listed_job_part(job, j)));
    }
    if (hosts.count == 1)
        poller_focus(follower->session->poller, hosts.items[0]);
    struct listing listing;
    struct listing_query query = {&ids,
                                  .asks_scheduler = is_due_to_ask_scheduler(follower, &hosts)};
    struct listed_jobs news = ask(follower->session, &hosts, query, &listing);
    if (!take_news(follower, &listing, &news))
        follower->missing_since = 0;
    else if (follower->missing_since == 0)
        follower->missing_since = clock_now();
    stop_ranks_of_failed_jobs(follower);
    bool goes_on = follower->gives_up_on_silence || note_silence(follower, &listing);
    listed_jobs_free(&news);
    listing_free(&listing);
    strings_free(&hosts);
    strings_free(&ids);
    return goes_on;
}

void job_follower_pause(struct job_follower *follower, double max_seconds)
{
    const double min_seconds = follower->told_silence ? 1 : 0.1;
    const double share_of_wait = 0.1;
    double seconds = fmin((clock_now() - follower->began) * share_of_wait, max_seconds);
    job_search_pause(follower->session, fmax(seconds, min_seconds));
}
