#include "gpufind/cli/batch_search.h"

#include "gpufind/batch/host_records.h"
#include "gpufind/batch/stored/stored_batches.h"
#include "gpufind/cli/job_listing.h"
#include "gpufind/cli/output.h"

struct listed_jobs batch_search_jobs(struct session *session, struct strings *hosts, const char *id,
                                     bool asks_scheduler, struct listed_batches *batches)
{
    struct strings words = {0};
    strings_adopt(&words, host_records_selector(id));
    struct listed_jobs records = {0};
    struct strings asked = {0};
    strings_extend(&asked, hosts);
    for (long skipped = 0; asked.count > 0; skipped += LISTING_MAX_RECORDS) {
        struct listing listing;
        struct listing_query query = {.words = &words,
                                      .asks_scheduler = asks_scheduler,
                                      .lists_batches = batches && skipped == 0,
                                      .skipped = skipped};
        struct listed_jobs page = job_listing_ask(session, &asked, query, &listing);
        if (batches && skipped == 0)
            *batches = listed_batches_collect(&listing);
        for (size_t i = 0; i < page.count; i++)
            *APPEND(records.items, records.count) = page.items[i];
        free(page.items);
        strings_free(&asked);
        for (size_t i = 0; i < listing.count; i++)
            if (!listing.hosts[i].task.ran)
                strings_remove(hosts, listing.hosts[i].name);
            else if (*id && listing_was_cut(&listing.hosts[i]))
                strings_add(&asked, listing.hosts[i].name);
        listing_free(&listing);
    }
    strings_free(&words);
    return records;
}

void batch_search_read_lines(struct session *session, struct listed_batch *batch)
{
    if (text_equal(batch->edition, batch->head.edition))
        return;
    struct task task = {0};
    roster_ask_lines(&task, poller_remote(session->poller), batch->host, batch->head.id);
    session_await_task(session, &task);
    listed_batch_read_lines(batch, &task);
    task_clear(&task);
}

/* A host does its tasks in their order, so a submission that has gone has left all its records. */
void batch_search_look(struct session *session, const struct strings *hosts,
                       struct listed_batch *batch)
{
    const struct remote *remote = poller_remote(session->poller);
    struct strings answered = {0};
    strings_extend(&answered, hosts);
    struct changes asking = {0};
    stored_batches_ask(&asking, remote, hosts);
    struct listed_batches news = {0};
    listed_jobs_free(&batch->jobs);
    batch->jobs = batch_search_jobs(session, &answered, batch->head.id, true, &news);
    listed_batch_update(batch, listed_batches_find(&news, batch->head.id));
    struct stored_batches stored = stored_batches_collect(&asking);
    batch->is_stored = false;
    alloc_replace(&batch->unserved, NULL);
    for (size_t i = 0; i < stored.count; i++) {
        const struct stored_batch *item = &stored.items[i];
        if (!text_starts(item->description.batch_line, batch->head.id))
            continue;
        batch->is_stored = true;
        if (item->waiting > 0 && item->serving.count == 0)
            alloc_replace(&batch->unserved, strings_join(&item->hosts, ", "));
    }
    batch_search_read_lines(session, batch);
    listed_batch_judge(batch);
    stored_batches_free(&stored);
    changes_clear(&asking, remote);
    listed_batches_free(&news);
    strings_free(&answered);
}

static bool is_meant(const struct listed_batch *batch, const struct listing_query *query)
{
    for (size_t i = 0; query->words && i < query->words->count; i++)
        if (text_equal(batch->head.name, query->words->items[i]) ||
            text_starts(batch->head.id, query->words->items[i]))
            return true;
    return !query->words;
}

struct listed_batches batch_search_add_rows(struct session *session, const struct listing *listing,
                                            struct listed_jobs *jobs)
{
    const struct listing_query *query = &listing->query;
    struct listed_batches all = listed_batches_collect(listing);
    struct listed_batches kept = {0};
    struct strings answered = {0};
    for (size_t i = 0; i < listing->count; i++)
        if (listing->hosts[i].task.ran)
            strings_add(&answered, listing->hosts[i].name);
    for (size_t i = 0; i < all.count; i++) {
        struct listed_batch *batch = &all.items[i];
        if (!is_meant(batch, query))
            continue;
        bool is_recent = query->seconds == 0 || batch->silence < (double)query->seconds;
        bool has_open_job = false;
        for (size_t j = 0; j < jobs->count; j++) {
            struct listed_job *job = &jobs->items[j];
            if (!text_starts(job->description.batch_line, batch->head.id))
                continue;
            job->in_batch = is_recent = true;
            has_open_job = has_open_job || listed_job_is_open(job);
        }
        if (query->words || has_open_job || !listed_batch_is_final(batch))
            batch_search_look(session, &answered, batch);
        else
            listed_batch_judge(batch);
        if (!is_recent && !batch->is_stored)
            continue;
        *APPEND(jobs->items, jobs->count) = listed_batch_row(batch);
        *APPEND(kept.items, kept.count) = *batch;
        *batch = (struct listed_batch){0};
    }
    strings_free(&answered);
    listed_batches_free(&all);
    return kept;
}

int batch_search_check_whole(const struct listed_batch *batch)
{
    long unseen = batch->edition ? 0 : batch->head.total;
    for (size_t i = 0; i < batch->count; i++) {
        const struct listed_line *line = &batch->lines[i];
        unseen += line->job ? line->job->state == LISTED_UNKNOWN : line->told.id != NULL;
    }
    if (batch->silent_host)
        return output_fail(EXIT_UNREAD,
                           "some lines may be missing, since %s does not answer or was not asked",
                           batch->silent_host);
    if (unseen > 0)
        return output_fail(
            EXIT_UNREAD,
            "%ld line%s may be missing, since the hosts that answered have no word of them", unseen,
            text_plural(unseen));
    return EXIT_MET;
}
