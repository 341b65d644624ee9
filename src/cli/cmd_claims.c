#include "gpufind/cli/command.h"
#include "gpufind/cli/output.h"
#include "gpufind/cli/session.h"
#include "gpufind/fleet/document.h"
#include "gpufind/view/claims.h"

static int run(struct options *options)
{
    struct session session;
    options->selection.without_clusters = true;
    int status = session_open(&session, options, 0);
    if (status != EXIT_MET)
        return session_close(&session, status);
    const struct snapshot *snapshot = session_gather(&session);
    if (options->json) {
        json_t *document = document_new(snapshot->time);
        json_object_set_new(document, "claims", claims_write(snapshot));
        output_json(document);
    } else {
        struct page page = {0};
        claims_render(snapshot, output_width(), &page);
        if (page.count == 0 && snapshot_totals(snapshot).hosts_read > 0)
            line_add(page_add_line(&page), STYLE_PLAIN, "No claims on the hosts that were read.");
        output_page(&page);
    }
    return session_close(&session, session_report_unread(snapshot));
}

const struct command command_claims = {
    .name = "claims",
    .usage = "[OPTION...] [HOST...]",
    .summary = "list the claims, and flag those that are idle or break a rule",
    .examples = "gpufind claims\n"
                "gpufind claims --json\n",
    .topics = TOPICS_FLEET | TOPIC_JSON | TOPIC_MAX_AGE,
    .described = TOPIC_JSON | TOPIC_HOSTS,
    .run = run,
};
