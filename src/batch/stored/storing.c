#include "gpufind/batch/stored/storing.h"

#include "gpufind/batch/planner.h"
#include "gpufind/batch/shortages.h"
#include "gpufind/batch/stored/exchange.h"
#include "gpufind/job/stored/offer.h"
#include "gpufind/job/stored/survey.h"
#include "gpufind/job/stored/tasks.h"

static const double DEAL_INTERVAL = 0.5;
/* A new line may find a home once the hosts have been read again. */
static const double STUCK_TIMEOUT = 6;
/* The user is told after this long that the lines are not stored yet. */
static const double SETTLE_TIMEOUT = 60;
/* A waiter finds within this time that its last job is over, even if that was lost. */
static const double FINISH_TIMEOUT = 40;

static void note_obstacle(struct storing *storing, const char *obstacle)
{
    struct batch *batch = storing->division.batch;
    if (text_equal(text_or(batch->journal->obstacle, ""), text_or(obstacle, "")))
        return;
    alloc_replace(&batch->journal->obstacle, xstrdup(obstacle));
    batch_note_waiting(batch);
}

/* The homes give their lines back, and the dispatcher starts them. */
static void give_up(struct storing *storing, const char *obstacle)
{
    if (!obstacle || storing->obstacle)
        return;
    storing->obstacle = xstrdup(obstacle);
    note_obstacle(storing, obstacle);
    if (storing->is_settled)
        batch_tell(storing->division.batch, "the batch now waits on this machine, since %s",
                   obstacle);
}

static void screen(struct storing *storing)
{
    struct batch *batch = storing->division.batch;
    const struct snapshot *snapshot = remote_snapshot(batch->remote);
    if (!storing->has_begun)
        shortages_check_folder(batch, snapshot);
    if (batch->broken)
        return;
    if (snapshot_totals(snapshot).hosts_read > 0)
        planner_refuse_impossible(batch, snapshot);
    give_up(storing, division_sort_lines(&storing->division));
}

static struct strings list_able_hosts(const struct division *division)
{
    struct strings hosts = {0};
    for (size_t i = 0; i < division->kinds.count; i++) {
        struct strings able =
            offer_list_hosts(remote_snapshot(division->batch->remote), division->kinds.requests[i]);
        for (size_t j = 0; j < able.count; j++)
            strings_add_once(&hosts, able.items[j]);
        strings_free(&able);
    }
    return hosts;
}

/* Has the host try its own rule for the first request that it could serve. */
static void survey(struct storing *storing, const char *name)
{
    const struct division *division = &storing->division;
    const struct remote *remote = division->batch->remote;
    struct survey_question question = {&division->batch->settings->setup, NULL,
                                       &(struct strings){0}};
    for (size_t i = 0; !question.request && i < division->kinds.count; i++)
        if (offer_count_on(snapshot_find(remote_snapshot(remote), name),
                           division->kinds.requests[i]) > 0)
            question.request = division->kinds.requests[i];
    survey_host(&storing->survey, remote, name, question);
}

static void find_homes(struct storing *storing)
{
    const struct batch *batch = storing->division.batch;
    struct strings hosts = list_able_hosts(&storing->division);
    for (size_t i = 0; i < hosts.count; i++) {
        strings_add_once(&storing->asked, hosts.items[i]);
        survey(storing, hosts.items[i]);
    }
    shortages_tell_folder(batch, remote_snapshot(batch->remote));
    portion_open_homes(&storing->homes, batch, &hosts);
    strings_free(&hosts);
}

static bool has_silent_home(const struct division *division)
{
    const struct snapshot *snapshot = remote_snapshot(division->batch->remote);
    for (size_t i = 0; i < division->count; i++) {
        const struct strings *hosts = &division->portions[i].hosts;
        bool answers = false;
        for (size_t j = 0; j < hosts->count; j++)
            answers = answers || host_was_read(snapshot_find(snapshot, hosts->items[j]));
        if (!answers)
            return true;
    }
    return false;
}

/* A host may have come back, or suit a new line. No line starts while a home is being waited for.
 */
static bool should_regroup(const struct storing *storing)
{
    const struct division *division = &storing->division;
    struct strings hosts = list_able_hosts(division);
    for (size_t i = 0; i < storing->asked.count; i++)
        strings_remove(&hosts, storing->asked.items[i]);
    bool has_more = hosts.count > 0;
    strings_free(&hosts);
    return has_more && storing->is_settled && division->batch->counts[LINE_WAITING] > 0 &&
           !has_silent_home(division);
}

/* Each home needs ids of its own, so the folder by which they were found is closed again. */
static void make_portions(struct storing *storing)
{
    struct division *division = &storing->division;
    struct homes *homes = &storing->homes;
    for (size_t i = 0; i < homes->count; i++) {
        struct strings hosts = {0};
        for (size_t j = 0; j < homes->items[i].count; j++)
            if (survey_read(&storing->survey, homes->items[i].hosts[j].name).judges)
                strings_add(&hosts, homes->items[i].hosts[j].name);
        if (hosts.count > 0)
            *APPEND(division->portions, division->count) = (struct portion){
                .batch = division->batch, .kinds = &division->kinds, .hosts = hosts};
        stored_close(&storing->closing, homes->remote, homes->items[i].hosts[0].name,
                     homes->id.text);
    }
    for (size_t i = 0; i < division->count; i++)
        division->portions[i].has_other_homes = division->count > 1;
    changes_clear(&storing->survey, homes->remote);
    if (division->count == 0)
        give_up(storing, homes->count == 0 ? homes->error.text : OFFER_NO_JUDGE);
    else if (*homes->error.text)
        batch_tell(division->batch, "%s (it gets no jobs)", homes->error.text);
    homes_free(homes);
    storing->next_deal = 0;
    division_adopt_running(division);
}

/* A home that does not answer may be the one that could take a line. */
static void deal(struct storing *storing)
{
    struct division *division = &storing->division;
    const struct remote *remote = division->batch->remote;
    division_balance(division);
    const char *obstacle = division_deal(division);
    for (size_t i = 0; obstacle && i < division->count; i++)
        obstacle = text_or(division->portions[i].error.text, obstacle);
    if (obstacle && has_silent_home(division))
        storing->stuck_since = 0;
    if (!obstacle || storing->stuck_since == 0)
        storing->stuck_since = obstacle ? remote->now() : 0;
    if (!storing->is_settled || remote->now() - storing->stuck_since > STUCK_TIMEOUT)
        give_up(storing, obstacle);
    division_set_limits(division);
    storing->next_deal = remote->now() + DEAL_INTERVAL;
}

static void note_settled(struct storing *storing)
{
    const struct batch *batch = storing->division.batch;
    bool is_settled = true;
    for (size_t i = 0; is_settled && i < storing->division.count; i++)
        is_settled = portion_is_settled(&storing->division.portions[i]);
    for (size_t i = 0; is_settled && i < batch->listed_count; i++)
        is_settled =
            batch->listed[i]->state != LINE_WAITING || portion_may_start(batch, batch->listed[i]);
    if (is_settled ||
        (!storing->is_settled && batch->remote->now() > storing->began + SETTLE_TIMEOUT)) {
        note_obstacle(storing, is_settled ? NULL : "its lines are still being sent to the hosts");
        storing->is_settled = true;
    }
}

static void free_portions(struct division *division)
{
    for (size_t i = 0; i < division->count; i++)
        portion_free(&division->portions[i]);
    free(division->portions);
    *division = (struct division){.batch = division->batch};
}

/* No home has a line any more. */
static void end(struct storing *storing)
{
    struct division *division = &storing->division;
    struct batch *batch = division->batch;
    storing->is_over = !storing->regroups || storing->obstacle;
    batch->is_announced = division->count == 1 && division->portions->finished &&
                          !storing->obstacle && !storing->regroups;
    strings_free(&batch->journal->stored_on);
    if (division->count > 0)
        batch_note_waiting(batch);
    free_portions(division);
    storing->regroups = storing->has_begun = false;
}

void storing_step(struct storing *storing, bool edited, bool is_done)
{
    struct division *division = &storing->division;
    struct batch *batch = division->batch;
    double now = batch->remote->now();
    if ((edited || !storing->has_begun) && !storing->obstacle)
        screen(storing);
    if (!storing->has_begun && !storing->obstacle && !batch->broken && division->kinds.count > 0)
        find_homes(storing);
    storing->began = storing->has_begun ? storing->began : now;
    storing->has_begun = true;
    if (storing->homes.folder && !(changes_done(&storing->survey) && homes_step(&storing->homes)))
        return;
    if (storing->homes.folder)
        make_portions(storing);
    for (size_t i = 0; edited && i < division->count; i++)
        division->portions[i].is_stale |= division->portions[i].stage == PORTION_OPEN;
    if (!storing->obstacle && !storing->regroups && division->count > 0 &&
        (edited || now >= storing->next_deal)) {
        deal(storing);
        storing->regroups = should_regroup(storing);
    }

    /* The only home's last waiter sends the notice, and then removes the submission itself. */
    if (!is_done || storing->done_since == 0)
        storing->done_since = is_done ? now : 0;
    bool ends = storing->obstacle || storing->regroups ||
                (is_done && (division->count > 1 || now > storing->done_since + FINISH_TIMEOUT));
    bool is_absent = changes_done(&storing->closing);
    for (struct portion *portion = division->portions;
         portion < division->portions + division->count; portion++) {
        portion->closes = ends || *portion->error.text;
        exchange_step(portion);
        is_absent = is_absent && portion->stage == PORTION_ABSENT;
    }
    if (is_absent && (is_done || ends || division->count == 0))
        end(storing);
    else if (!storing->obstacle)
        note_settled(storing);
}

void storing_free(struct storing *storing)
{
    homes_free(&storing->homes);
    strings_free(&storing->asked);
    free_portions(&storing->division);
    if (storing->division.batch) {
        changes_clear(&storing->survey, storing->division.batch->remote);
        changes_clear(&storing->closing, storing->division.batch->remote);
    }
    free(storing->obstacle);
    *storing = (struct storing){.is_over = true};
}
