#include "gpufind/view/jobs.h"

#include <math.h>
#include <string.h>

#include "gpufind/cli/batch_call.h"
#include "gpufind/cli/command.h"
#include "gpufind/cli/job_search.h"
#include "gpufind/cli/output.h"
#include "gpufind/job/repeat.h"

struct jobs_options {
    struct session_options session;
    struct strings states;
    bool all, json;
};

static bool awaits_figures(const struct session *session, const struct listed_jobs *jobs)
{
    size_t count = 0;
    const struct listed_job **parts = listed_jobs_parts(jobs, &count);
    bool awaits = false;
    for (size_t i = 0; !awaits && i < count; i++)
        awaits = parts[i]->state == LISTED_RUNNING && parts[i]->description.uuids.count > 0 &&
                 poller_is_outstanding(session->poller, parts[i]->host);
    free(parts);
    return awaits;
}

/* Only the hosts with a running job have their GPUs waited for. */
static const struct snapshot *read_figures(struct session *session, const struct listed_jobs *jobs)
{
    poller_pause(session->poller, false);
    while (awaits_figures(session, jobs))
        session_wait(session, (struct wakeup){.until = INFINITY});
    return poller_snapshot(session->poller);
}

/* A batch is also wanted for a line that is in such a state. */
static bool is_wanted(const struct found_jobs *found, const struct listed_job *job,
                      const struct strings *states)
{
    const struct listed_batch *batch = job_search_batch_of(found, job);
    for (enum line_state state = 0; batch && state < LINE_STATE_COUNT; state++)
        if (batch->counts[state] > 0 &&
            strings_contain(states, state == LINE_CANCELLED ? "killed" : line_state_names[state]))
            return true;
    return states->count == 0 || strings_contain(states, listed_state_names[job->state]);
}

static void keep_wanted(struct found_jobs *found, const struct strings *states)
{
    size_t kept = 0;
    for (size_t i = 0; i < found->jobs.count; i++)
        if (is_wanted(found, &found->jobs.items[i], states))
            found->jobs.items[kept++] = found->jobs.items[i];
        else
            listed_job_clear(&found->jobs.items[i]);
    found->jobs.count = kept;
}

static int show_all(struct session *session, const struct jobs_options *options,
                    const struct strings *states, struct found_jobs *found)
{
    int status = job_search_survey(session, options->all ? 0 : DAY, found);
    keep_wanted(found, states);
    listed_jobs_sort(&found->jobs);
    const struct snapshot *snapshot = read_figures(session, &found->jobs);
    if (options->json) {
        output_json(job_search_write(found, snapshot));
        return status;
    }
    struct page page = {0};
    jobs_render(&found->jobs, snapshot, output_width(), &page);
    if (found->jobs.count == 0 && status == EXIT_MET)
        line_add(page_add_line(&page), STYLE_PLAIN, "No %sjobs%s on the hosts that answered.",
                 states->count > 0 ? "such " : "", options->all ? "" : " in the last day");
    output_page(&page);
    return status;
}

static void show_job(struct session *session, const struct found_jobs *found, bool json)
{
    const struct snapshot *snapshot = read_figures(session, &found->jobs);
    struct strings missing = {0};
    char *command = repeat_command(found->jobs.items, &missing);
    char *rest = strings_join(&missing, "; ");
    if (json) {
        json_t *document = job_search_write(found, snapshot);
        json_object_set_new(document, "repeat", json_text(command));
        json_object_set_new(document, "not_kept", json_texts(&missing));
        output_json(document);
    } else {
        struct page page = {0};
        jobs_render_one(found->jobs.items, snapshot, output_width(), &page);
        if (command)
            line_add(page_add_line(&page), STYLE_PLAIN, "repeat    %s", command);
        if (missing.count > 0) {
            line_add(page_add_line(&page), STYLE_DIM, "not kept  ");
            page_wrap(&page, STYLE_DIM, rest, 10, output_width());
        }
        output_page(&page);
    }
    free(rest);
    free(command);
    strings_free(&missing);
}

static int show_named(struct session *session, const struct strings *names, bool json,
                      const struct strings *states, struct found_jobs *found)
{
    int status = job_search_select(session, names, SEARCH_ANY, found);
    if (status != EXIT_MET)
        return status;
    const struct listed_batch *batch = job_search_batch_of(found, found->jobs.items);
    if (batch)
        return batch_call_by_name(
            session, batch,
            &(struct batch_options){.status = true, .json = json, .states = *states});
    if (states->count > 0)
        return output_fail(EXIT_USAGE, "'%s' is one job; leave out --state", names->items[0]);
    show_job(session, found, json);
    return EXIT_MET;
}

/* A word is a host if hosts.conf has it, or if it is written as only hosts are. */
static void sort_words(const struct strings *words, struct selection *selection,
                       struct strings *names)
{
    struct config whole;
    config_load(&whole, selection->path, &(struct error){0});
    bool has_hosts = whole.target_count > 0 || selection->hosts.count > 0;
    for (size_t i = 0; i < words->count; i++) {
        const char *word = words->items[i];
        bool is_host = !has_hosts || strpbrk(word, "[,@") || config_find_target(&whole, word);
        strings_add(is_host ? &selection->hosts : names, word);
    }
    config_free(&whole);
}

static int read_states(const struct strings *given, struct strings *states)
{
    for (size_t i = 0; i < given->count; i++)
        strings_split(states, *given->items[i] ? given->items[i] : "?", ", ");
    for (size_t i = 0; i < states->count; i++)
        if (text_position(states->items[i], listed_state_names, LISTED_KILLED + 1) < 0)
            return output_fail(EXIT_USAGE,
                               "--state takes waiting, running, succeeded, failed, killed, lost or "
                               "unknown, not '%s'",
                               states->items[i]);
    return EXIT_MET;
}

static int run(void *given, const struct operands *operands)
{
    struct jobs_options *options = given;
    struct strings names = {0};
    struct strings states = {0};
    sort_words(&operands->words, &options->session.selection, &names);
    int status = read_states(&options->states, &states);
    if (status == EXIT_MET && names.count > 1)
        status = output_fail(EXIT_USAGE, "give one job or batch; choose hosts with -H");
    if (status == EXIT_MET) {
        struct session session;
        struct found_jobs found = {0};
        status = job_search_open(&session, &options->session);
        if (status == EXIT_MET)
            status = names.count > 0 ? show_named(&session, &names, options->json, &states, &found)
                                     : show_all(&session, options, &states, &found);
        job_search_free(&found);
        status = session_close(&session, status);
    }
    strings_free(&states);
    strings_free(&names);
    return status;
}

#define AT(member) offsetof(struct jobs_options, member)

static const struct option_spec specs[] = {
    {"all", 0, NULL, OPTION_FLAG, AT(all), "also those that ended over a day ago"},
    {"state", 0, "STATES", OPTION_LIST, AT(states), "only these, as in running,failed"},
};

static const struct command_options groups[] = {
    {&(const struct option_group){OPTION_SPECS(specs)}, 0, HELP_EXPLAINS},
    {&json_group, AT(json), HELP_EXPLAINS},
    {&hosts_group, AT(session), HELP_EXPLAINS},
    {NULL},
};

const struct command command_jobs = {
    .name = "jobs",
    .usage = "[OPTION...] [JOB | HOST...]",
    .summary = "list my jobs on every host and cluster, or show one job or batch",
    .examples = "gpufind jobs\n"
                "gpufind jobs --all --json\n",
    .operands = OPERANDS_OWN,
    .options_size = sizeof(struct jobs_options),
    .options = groups,
    .run = run,
};
