#include <unistd.h>

#include "gpufind/base/buffer.h"
#include "gpufind/base/text.h"
#include "gpufind/cli/command.h"
#include "gpufind/cli/output.h"
#include "gpufind/cli/session.h"
#include "gpufind/fleet/document.h"
#include "gpufind/fleet/partition.h"
#include "gpufind/fleet/place.h"
#include "gpufind/view/table.h"

static void add_fitting_hosts(const struct snapshot *snapshot, const struct request *request,
                              struct page *page)
{
    struct buffer names = {0};
    for (size_t i = 0; i < snapshot->count; i++)
        if (match_host(snapshot->hosts[i], request))
            buffer_item(&names, " ", "%s", snapshot->hosts[i]->name);
    char *wanted = request_describe(request);
    line_add(page_add_line(page), STYLE_BOLD, "For %s: ", wanted);
    page_wrap(page, STYLE_PLAIN, text_or(names.data, "none"), 2, output_width());
    free(wanted);
    buffer_clear(&names);
}

static int run(struct options *options)
{
    struct session session;
    int status = session_open(&session, options, 0);
    if (status != EXIT_MET)
        return session_close(&session, status);
    session.enough_to_fit = options->quiet;
    session.clusters_count = true;
    const struct snapshot *snapshot = session_await(&session);
    if (options->json) {
        output_text(document_write(snapshot, true));
    } else {
        struct page page = {0};
        table_render(snapshot, options->detailed, output_width(), &page);
        if (options->request_was_given)
            add_fitting_hosts(snapshot, &options->request, &page);
        session_print(&session, &page);
    }
    struct totals totals = snapshot_totals(snapshot);
    if (totals.hosts_read > 0 && totals.hosts_read < totals.hosts && !options->from &&
        isatty(STDERR_FILENO))
        output_note("for a host that failed, gpufind doctor HOST names the fix");
    /* The table has said enough, unless something particular was asked for. */
    if (totals.hosts_read == 0)
        status = output_fail(EXIT_UNREAD, "no host could be read; gpufind doctor shows why");
    else if (options->request_was_given)
        status = session_verdict(&session, snapshot);
    else
        status = session_is_met(&session, snapshot) ? EXIT_MET : EXIT_UNMET;
    return session_close(&session, status);
}

const struct command command_list = {
    .name = "list",
    .usage = "[OPTION...] [HOST...]",
    .summary = "show the ranked table (the default command)",
    .examples = "gpufind\n"
                "gpufind list --long 'gpu[01-04]'\n"
                "gpufind -q -n 4 && echo four are free\n",
    .topics = TOPICS_FLEET | TOPIC_FROM | TOPIC_MAX_AGE | TOPIC_REQUEST | TOPIC_WAIT | TOPIC_JSON |
              TOPIC_LONG,
    .described = TOPIC_REQUEST | TOPIC_WAIT | TOPIC_JSON | TOPIC_LONG,
    .run = run,
};
