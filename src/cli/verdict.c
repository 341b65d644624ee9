#include "gpufind/cli/verdict.h"

#include "gpufind/cli/command.h"
#include "gpufind/cli/output.h"
#include "gpufind/fleet/nearest.h"
#include "gpufind/fleet/refusal.h"

int verdict_none_read(const struct snapshot *snapshot)
{
    struct totals totals = snapshot_totals(snapshot);
    return output_fail(EXIT_UNREAD,
                       totals.hosts_pending == totals.hosts
                           ? "no result is remembered yet; run gpufind once without --cached"
                           : "no host could be read; gpufind doctor shows why");
}

int verdict_on_hosts(const struct snapshot *snapshot)
{
    enum { MAX_NAMED = 5 };
    size_t failed = 0;
    for (size_t i = 0; i < snapshot->count; i++) {
        const struct host *host = snapshot->hosts[i];
        if (!host_was_read(host) && host->error && failed++ < MAX_NAMED)
            output_note("%s: %s: %s", host->name, host_status_names[host->status], host->error);
    }
    if (failed > MAX_NAMED)
        output_note("and %zu more hosts could not be read", failed - MAX_NAMED);
    if (snapshot_totals(snapshot).hosts_read > 0)
        return EXIT_MET;
    return verdict_none_read(snapshot);
}

int verdict_unmet(const struct session *session, const struct snapshot *snapshot,
                  const struct request *request)
{
    if (snapshot_totals(snapshot).hosts_read == 0)
        return verdict_on_hosts(snapshot);
    struct strings sentences = {0};
    char *wanted = request_describe(request);
    nearest_explain(snapshot, request, &sentences);
    output_note("cannot find %s%s. Nearest:", wanted,
                session->options->wait > 0 ? " before --wait ran out" : "");
    for (size_t i = 0; i < sentences.count; i++)
        output_note("  %s", sentences.items[i]);
    strings_free(&sentences);
    refusal_list(snapshot, request, &sentences);
    if (sentences.count > 0)
        output_note("Not offered:");
    for (size_t i = 0; i < sentences.count; i++)
        output_note("  %s", sentences.items[i]);
    strings_free(&sentences);
    free(wanted);
    return EXIT_UNMET;
}

int verdict_on_request(const struct session *session, const struct snapshot *snapshot)
{
    return session->is_met(snapshot, session->request)
               ? EXIT_MET
               : verdict_unmet(session, snapshot, session->request);
}
