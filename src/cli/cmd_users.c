#include "gpufind/cli/command.h"
#include "gpufind/cli/output.h"
#include "gpufind/cli/session.h"
#include "gpufind/fleet/document.h"
#include "gpufind/fleet/usage.h"
#include "gpufind/view/claims.h"
#include "gpufind/view/users.h"

static int run(struct options *options)
{
    struct session session;
    int status = session_open(&session, options, 0);
    if (status != EXIT_MET)
        return session_close(&session, status);
    const struct snapshot *snapshot = session_gather(&session);
    if (options->json) {
        struct usage_report report = usage_collect(snapshot);
        json_t *document = document_new(snapshot->time);
        json_object_set_new(document, "users", usage_write(&report));
        json_t *clusters = json_array();
        for (size_t i = 0; i < snapshot->count; i++)
            if (snapshot->hosts[i]->cluster)
                json_array_append_new(clusters, document_write_cluster(snapshot->hosts[i]));
        json_object_set_new(document, "clusters", clusters);
        json_object_set_new(document, "claims", claims_write(snapshot));
        output_json(document);
        usage_free(&report);
    } else if (snapshot_totals(snapshot).hosts_read > 0) {
        struct page page = {0};
        users_render(snapshot, output_width(), &page);
        session_print(&session, &page);
    }
    return session_close(&session, session_report_unread(snapshot));
}

const struct command command_users = {
    .name = "users",
    .usage = "[OPTION...] [HOST...]",
    .summary = "show who holds what, and what sits idle",
    .examples = "gpufind users\n"
                "gpufind users --json\n",
    .topics = TOPICS_FLEET | TOPIC_FROM | TOPIC_MAX_AGE | TOPIC_JSON,
    .described = TOPIC_RULES | TOPIC_JSON,
    .run = run,
};
