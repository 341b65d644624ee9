#include <unistd.h>

#include "gpufind/base/text.h"
#include "gpufind/cli/command.h"
#include "gpufind/cli/option_groups.h"
#include "gpufind/cli/output.h"
#include "gpufind/cli/session.h"
#include "gpufind/cli/verdict.h"
#include "gpufind/config/request_options.h"
#include "gpufind/fleet/document.h"
#include "gpufind/fleet/fit.h"
#include "gpufind/poll/poller.h"
#include "gpufind/view/summary.h"
#include "gpufind/view/table.h"

struct list_options {
    struct session_options session;
    struct request_options request;
    bool detailed, json, summary;
};

static void add_fitting_hosts(const struct snapshot *snapshot, const struct request *request,
                              struct page *page)
{
    struct buffer names = {0};
    for (size_t i = 0; i < snapshot->count; i++)
        if (fit_host(snapshot->hosts[i], request))
            buffer_item(&names, " ", "%s", snapshot->hosts[i]->name);
    char *wanted = request_describe(request);
    line_add(page_add_line(page), STYLE_BOLD, "For %s: ", wanted);
    page_wrap(page, STYLE_PLAIN, text_or(names.data, "none"), 2, output_width());
    free(wanted);
    buffer_clear(&names);
}

/* A prompt has room for one line, so nothing goes to stderr. */
static int summarise(const struct snapshot *snapshot, const struct request *request)
{
    output_text(summary_line(snapshot, request));
    if (snapshot_totals(snapshot).hosts_read == 0)
        return EXIT_UNREAD;
    return fit_anywhere(snapshot, request) ? EXIT_MET : EXIT_UNMET;
}

static int run(void *given, const struct operands *operands)
{
    struct list_options *options = given;
    const struct request *request = &options->request.request;
    options->session.doubtful_word = operands_doubtful_word(operands);
    if (options->summary && (options->json || options->detailed))
        return output_fail(EXIT_USAGE, "--summary prints one line; leave out --json and --long");
    struct session session;
    int status = session_open(&session, &options->session, (struct poll_options){0});
    if (status != EXIT_MET)
        return session_close(&session, status);

    session_look_for(&session, request, fit_anywhere);
    session.stops_early = output_is_quiet();
    session_use_background(&session, true);
    const struct snapshot *snapshot = session_await(&session);
    if (options->summary)
        return session_close(&session, summarise(snapshot, request));
    if (options->json) {
        session_note_age(&session);
        output_text(document_write(snapshot, true));
    } else {
        struct page page = {0};
        table_render(snapshot, options->detailed, output_width(), &page);
        if (options->request.given)
            add_fitting_hosts(snapshot, request, &page);
        session_print(&session, &page);
    }
    struct totals totals = snapshot_totals(snapshot);
    if (totals.hosts_read > 0 && totals.hosts_read + totals.hosts_pending < totals.hosts &&
        !options->session.from && isatty(STDERR_FILENO))
        output_note("for a host that failed, gpufind doctor HOST names the fix");
    /* The table has said enough, unless something particular was asked for. */
    if (totals.hosts_read == 0)
        status = verdict_none_read(snapshot);
    else if (options->request.given)
        status = verdict_on_request(&session, snapshot);
    else
        status = fit_anywhere(snapshot, request) ? EXIT_MET : EXIT_UNMET;
    return session_close(&session, status);
}

#define AT(member) offsetof(struct list_options, member)

static const struct option_spec specs[] = {
    {"long", 'l', NULL, OPTION_FLAG, AT(detailed), "a row for each GPU and process"},
    {"summary", 0, NULL, OPTION_FLAG, AT(summary), "one line, for a prompt or status bar"},
};

static const struct command_options groups[] = {
    {&request_group, AT(request), HELP_EXPLAINS},
    {&wait_group, AT(session), HELP_EXPLAINS},
    {&(const struct option_group){OPTION_SPECS(specs)}, 0, HELP_EXPLAINS},
    {&json_group, AT(json), HELP_EXPLAINS},
    {&max_age_group, AT(session), HELP_NAMES},
    {&cached_group, AT(session), HELP_NAMES},
    {&persist_group, AT(session), HELP_NAMES},
    {&from_group, AT(session), HELP_NAMES},
    {&hosts_group, AT(session), HELP_NAMES},
    {&rules_group, AT(session), HELP_NAMES},
    {NULL},
};

const struct command command_list = {
    .name = "list",
    .usage = "[OPTION...] [HOST...]",
    .summary = "show the ranked table (the default command)",
    .examples = "gpufind\n"
                "gpufind list --long 'gpu[01-04]'\n"
                "gpufind -q -n 4 && echo four are free\n",
    .options_size = sizeof(struct list_options),
    .options = groups,
    .run = run,
};
