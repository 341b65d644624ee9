#include "gpufind/cli/batch_output.h"

#include "gpufind/base/clock.h"
#include "gpufind/base/hint.h"
#include "gpufind/batch/report.h"
#include "gpufind/batch/roster.h"
#include "gpufind/cli/output.h"
#include "gpufind/view/differences.h"
#include "gpufind/view/grid.h"

enum { MAX_GROUPS_SHOWN = 10, MAX_ALIKE_NAMED = 10 };
enum { LINE, VALUES, STATE, ID, PLACE, COMMAND };

static const struct column columns[] = {
    [LINE] = {"LINE", .right = true},
    [VALUES] = {"GRID", .min_width = 12},
    [STATE] = {"STATE"},
    [ID] = {"JOB"},
    [PLACE] = {"WHERE"},
    [COMMAND] = {"COMMAND", .min_width = 12},
};

static char *count_states(const struct batch *batch)
{
    static const enum line_state order[] = {LINE_SUCCEEDED, LINE_SKIPPED, LINE_FAILED,
                                            LINE_CANCELLED, LINE_UNKNOWN, LINE_ACTIVE,
                                            LINE_WAITING};
    struct buffer text = {0};
    for (size_t i = 0; i < COUNT_OF(order); i++)
        if (batch->counts[order[i]] > 0)
            buffer_item(&text, ", ", "%ld %s", batch->counts[order[i]], line_state_names[order[i]]);
    return text.data ? text.data : xstrdup("none");
}

static char *describe_progress(const struct batch *batch)
{
    long left = batch_count_left(batch);
    char *states = count_states(batch);
    long done = (long)batch->listed_count - left - batch->counts[LINE_CANCELLED];
    char *text = xformat("%ld done, %ld left (%s)", done, left, states);
    free(states);
    return text;
}

void batch_output_progress(const struct batch *batch)
{
    const struct versions *versions = batch->settings->versions;
    const struct upload *upload = versions ? versions_latest(versions)->setup.upload : NULL;
    char *progress = upload ? upload_describe_progress(upload) : NULL;
    if (!progress)
        progress = describe_progress(batch);
    output_progress("%s; %s so far", progress,
                    units_time((double)(long)(clock_wall() - batch->began)).text);
    free(progress);
}

/* The command is cut to the screen, but not the log's path, which is there to be copied. */
static void add_failure(const struct batch *batch, const struct failure *failure, struct page *page)
{
    const struct batch_job *job = failure->job;
    const struct job_attempt *attempt = batch_attempt(batch, job);
    struct line heading = {0};
    char *title = job_line_title(&job->line);
    line_add(&heading, STYLE_FAILED, "%s failed", title);
    free(title);
    line_add(&heading, STYLE_PLAIN, ": %s", job->line.command);
    line_append(page_add_line(page), &heading, output_width());
    line_free(&heading);
    struct label status =
        units_label("exit status %s", units_number(attempt->exit_status, "").text);
    line_add(page_add_line(page), STYLE_PLAIN, "  ");
    page_wrap(page, STYLE_PLAIN, text_or(attempt->reason, status.text), 2, output_width());
    if (!attempt->log)
        return;
    for (size_t i = 0; i < failure->last_lines.count; i++)
        line_add(page_add_line(page), STYLE_PLAIN, "  | %s", failure->last_lines.items[i]);
    char *log = batch_log_path(batch, attempt);
    line_add(page_add_line(page), STYLE_PLAIN, "  %s:%s%s", attempt->host, log,
             failure->was_read ? "" : " (not read)");
    free(log);
}

/* Shows the group's first failure, and names the others. Returns how many it has. */
static size_t add_group(const struct batch *batch, const struct failures *failures, size_t group,
                        struct page *page)
{
    size_t count = 0;
    bool is_known = false;
    struct buffer others = {0};
    for (size_t i = 0; i < failures->count; i++) {
        const struct failure *failure = &failures->items[i];
        if (failure->group != group)
            continue;
        if (count++ == 0) {
            add_failure(batch, failure, page);
            is_known = failure->was_read || !batch_attempt(batch, failure->job)->log;
        } else if (count <= 1 + MAX_ALIKE_NAMED) {
            char *title = job_line_title(&failure->job->line);
            buffer_item(&others, ", ", "%s", title);
            free(title);
        }
    }
    if (count > 1) {
        line_add(page_add_line(page), STYLE_FAILED, "  %zu more failed %s: ", count - 1,
                 is_known ? "alike" : "for that reason, with logs not read");
        buffer_add(&others, count > 1 + MAX_ALIKE_NAMED ? ", ..." : "");
        page_wrap(page, STYLE_PLAIN, others.data, 4, output_width());
    }
    buffer_clear(&others);
    return count;
}

static void add_failures(const struct batch *batch, struct session *session, struct page *page)
{
    struct failures failures = failures_collect(batch, session);
    size_t shown = 0;
    for (size_t i = 0; i < MIN(failures.group_count, MAX_GROUPS_SHOWN); i++)
        shown += add_group(batch, &failures, i, page);
    if (failures.count > shown)
        line_add(page_add_line(page), STYLE_PLAIN,
                 "%zu more failed in other ways; see gpufind jobs%s --json %.*s",
                 failures.count - shown, hint_options(HINT_HOSTS), ROSTER_SHORT_ID,
                 batch->settings->identity.id.text);
    if (shown > 0)
        page_add_line(page);
    failures_free(&failures);
}

void batch_output_report(const struct batch *batch, struct session *session, bool json)
{
    if (json) {
        struct failures failures = failures_collect(batch, session);
        output_json(report_write(batch, &failures));
        failures_free(&failures);
        return;
    }
    struct page page = {0};
    add_failures(batch, session, &page);
    output_page(&page);
    struct report report = report_of(batch);
    char *states = count_states(batch);
    output_line("jobs        %s", states);
    free(states);
    if (batch->period_count == 0)
        return;
    output_line("makespan    %s", units_time(report.makespan).text);
    output_line("occupation  %.0f%% of %ld GPU%s", report.occupation_percent, report.gpus,
                text_plural(report.gpus));
    output_line("GPU-hours   %.4f used, %.4f idle", report.used_gpu_hours, report.idle_gpu_hours);
    output_line("mean wait   %s", units_time(report.mean_wait).text);
    output_line("mean run    %s", units_time(report.mean_run).text);
}

/* The jobs of a single line differ only in their values, which have a column of their own. */
static bool is_one_grid(const struct batch *batch)
{
    return batch->listed_count > 0 && batch->listed[0]->line.values.count > 0 &&
           batch->listed[0]->line.number == batch->listed[batch->listed_count - 1]->line.number;
}

static void add_row(struct grid *grid, const struct batch *batch, const struct batch_job *job,
                    const char *state, const char *place, const char *command)
{
    bool has_try = batch->settings->purpose == BATCH_TO_SHOW ? job->state != LINE_WAITING
                                                             : batch_job_is_open(job);
    const struct job_attempt *attempt = has_try ? batch_attempt(batch, job) : NULL;
    struct line *cells = grid_add_row(grid);
    if (!is_one_grid(batch))
        line_add(&cells[LINE], STYLE_PLAIN, "%s",
                 job->in_file ? units_number(job->line.number, "").text : "-");
    char *values = strings_join(&job->line.values, " ");
    line_add(&cells[VALUES], STYLE_PLAIN, "%s", values);
    free(values);
    line_add(&cells[STATE], job->state == LINE_FAILED ? STYLE_FAILED : STYLE_PLAIN, "%s", state);
    line_add(&cells[ID], STYLE_PLAIN, "%s", attempt ? attempt->id : "");
    line_add(&cells[PLACE], STYLE_PLAIN, "%s", attempt ? attempt->host : place);
    line_add(&cells[COMMAND], STYLE_PLAIN, "%s",
             job->in_file ? command : "(no longer in the file)");
}

static void finish_grid(struct grid *grid, struct page *page)
{
    grid_finish_below(grid, output_width(), page);
    if (page->count > 0)
        page_add_line(page);
}

/* The figures of a report cover a run, and neither --status nor --dry-run is one. */
static json_t *write_states(const struct batch *batch, struct session *session)
{
    struct failures failures = failures_collect(batch, session);
    json_t *document = report_write_jobs(batch, &failures);
    failures_free(&failures);
    json_object_set_new(document, "dispatching", json_boolean(batch->settings->runs_elsewhere));
    return document;
}

static json_t *write_serving(const struct stored_batches *stored)
{
    json_t *hosts = json_array();
    for (size_t i = 0; i < stored->count; i++)
        for (size_t j = 0; j < stored->items[i].serving.count; j++)
            json_array_append_new(hosts, json_text(stored->items[i].serving.items[j]));
    return hosts;
}

static void add_stored(const struct stored_batch *stored, struct page *page)
{
    bool is_served = stored->serving.count > 0;
    char *hosts = strings_join(is_served ? &stored->serving : &stored->hosts, " ");
    line_add(page_add_line(page), STYLE_PLAIN, "waiting   %ld on %s%s", stored->waiting, hosts,
             is_served ? "" : ", but not in line: no waiter runs there");
    for (size_t i = 0; i < stored->refusals.count; i++)
        line_add(page_add_line(page), STYLE_NOTICE, "          %s", stored->refusals.items[i]);
    free(hosts);
}

static bool is_shown(const struct batch_job *job, const struct strings *states)
{
    return states->count == 0 || strings_contain(states, line_state_names[job->state]) ||
           (job->state == LINE_CANCELLED && strings_contain(states, "killed"));
}

/* Each line has what tells it from the others, and the rest comes once, below. */
static void add_lines(const struct batch *batch, struct session *session,
                      const struct strings *states, struct page *page)
{
    struct strings commands = {0};
    for (size_t i = 0; i < batch->listed_count; i++)
        strings_add(&commands, batch->listed[i]->line.command);
    char *shared = differences_reduce(&commands);
    bool is_one_line = shared && is_one_grid(batch);
    struct grid grid = GRID(columns);
    for (size_t i = 0; i < batch->count; i++) {
        const struct batch_job *job = batch->jobs[i];
        if ((job->in_file || batch_job_is_open(job)) && is_shown(job, states))
            add_row(&grid, batch, job, line_state_names[job->state], "",
                    job->in_file && !is_one_line ? commands.items[job->position] : "");
    }
    finish_grid(&grid, page);
    if (states->count == 0 || strings_contain(states, "failed"))
        add_failures(batch, session, page);
    if (shared) {
        line_add(page_add_line(page), STYLE_PLAIN, "command   ");
        page_wrap(page, STYLE_PLAIN, shared, 10, output_width());
    }
    free(shared);
    strings_free(&commands);
}

void batch_output_status(const struct batch *batch, struct session *session,
                         const struct stored_batches *stored, const char *messages,
                         const struct strings *states, bool json)
{
    const char *obstacle = batch->settings->runs_elsewhere ? batch->journal->obstacle : NULL;
    if (json) {
        json_t *document = write_states(batch, session);
        for (size_t i = batch->listed_count; i-- > 0;)
            if (!is_shown(batch->listed[i], states))
                json_array_remove(json_object_get(document, "jobs"), i);
        json_object_set_new(document, "messages", json_text(messages));
        json_object_set_new(document, "waits_on", write_serving(stored));
        json_object_set_new(document, "obstacle", json_text(obstacle));
        output_json(document);
        return;
    }
    struct page page = {0};
    add_lines(batch, session, states, &page);
    char *progress = describe_progress(batch);
    line_add(page_add_line(&page), STYLE_PLAIN, "jobs      %s", progress);
    free(progress);
    const char *idle = batch->counts[LINE_WAITING] > 0 ? "not running, so no waiting job will start"
                                                       : "not running";
    if (batch->settings->ran_elsewhere && batch->counts[LINE_WAITING] > 0)
        idle = "not running here; one that ran it elsewhere may still start the waiting jobs";
    for (size_t i = 0; i < stored->count; i++) {
        idle = "not running here; the hosts go on without it";
        if (stored->items[i].waiting > 0)
            add_stored(&stored->items[i], &page);
    }
    if (obstacle)
        line_add(page_add_line(&page), STYLE_PLAIN, "waiting   on this machine, since %s",
                 obstacle);
    line_add(page_add_line(&page), STYLE_PLAIN, "gpufind   %s",
             batch->settings->runs_elsewhere ? "running this batch" : idle);
    if (messages)
        line_add(page_add_line(&page), STYLE_PLAIN, "messages  %s", messages);
    output_page(&page);
}

static const char *previewed_state(const struct batch_job *job, const char *place)
{
    static const char *const names[LINE_STATE_COUNT] = {[LINE_WAITING] = "would wait",
                                                        [LINE_ACTIVE] = "has started",
                                                        [LINE_SKIPPED] = "has succeeded",
                                                        [LINE_FAILED] = "cannot run"};
    return *place ? "would start" : names[job->state];
}

void batch_output_preview(const struct batch *batch, const struct strings *places, bool json)
{
    if (json) {
        json_t *document = write_states(batch, NULL);
        for (size_t i = 0; i < places->count; i++)
            json_object_set_new(json_array_get(json_object_get(document, "jobs"), i), "place",
                                json_text(text_or(places->items[i], NULL)));
        output_json(document);
        return;
    }
    struct page page = {0};
    struct grid grid = GRID(columns);
    long starting = 0;
    for (size_t i = 0; i < places->count; i++) {
        const char *place = places->items[i];
        add_row(&grid, batch, batch->listed[i], previewed_state(batch->listed[i], place), place,
                batch->listed[i]->line.command);
        starting += *place != '\0';
    }
    finish_grid(&grid, &page);
    add_failures(batch, NULL, &page);
    line_add(page_add_line(&page), STYLE_PLAIN,
             "%ld would start now, and %ld later; nothing was run", starting,
             batch->counts[LINE_WAITING] - starting);
    output_page(&page);
}
