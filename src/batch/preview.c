#include "gpufind/batch/preview.h"

#include "gpufind/batch/planner.h"
#include "gpufind/fleet/judge.h"

/* Returns the place in words. */
static char *imagine_lease(const struct snapshot *hosts, const struct place *place,
                           const struct request *request, struct holdings *holdings)
{
    struct host *host = snapshot_find(hosts, place->host->name);
    char *labels = place_labels(place);
    char *described = xformat("%s %s", host->name, labels);
    free(labels);
    struct claim lease = {.id = xstrdup("preview"),
                          .file = xstrdup("preview.claim"),
                          .user = xstrdup(host_account(host)),
                          .kind = CLAIM_FOR_JOB,
                          .start = host->judged,
                          .end = hosts->time + CLAIM_LEASE_SECONDS,
                          .shared = request_joins(request),
                          .memory_mib = request->memory_mib,
                          .utilization_percent = request->utilization_percent,
                          .cpus = request->cpus,
                          .ram_mib = request->ram_mib};
    for (size_t i = 0; i < place->count; i++)
        strings_add(&lease.uuids, device_uuid(&place->devices[i]));
    holdings_add(holdings, &lease.uuids, lease.shared);
    *APPEND(host->machine.claims, host->machine.claim_count) = lease;
    judge_host(host);
    return described;
}

struct strings preview_places(struct batch *batch)
{
    struct strings places = {0};
    for (size_t i = 0; i < batch->listed_count; i++)
        strings_add(&places, "");
    struct snapshot hosts = snapshot_without(remote_snapshot(batch->remote), &(struct strings){0});
    planner_refuse_impossible(batch, &hosts);
    struct holdings holdings = holdings_of(batch);
    for (struct plan plan = {0}; planner_next(batch, &hosts, &holdings, &plan); plan_free(&plan)) {
        backlog_note_start(&batch->backlog, plan.positions[0]);
        for (size_t i = 0; i < plan.count; i++) {
            struct batch_job *job = batch->listed[plan.positions[i]];
            batch_set_starting(batch, job, true);
            alloc_replace(&places.items[job->position],
                          plan.placement.count > 0
                              ? imagine_lease(&hosts, &plan.placement.places[0], &job->line.request,
                                              &holdings)
                              : assignment_describe(&plan.assignment));
        }
        holdings_add(&holdings, &plan.ids, false); /* a scheduler's GPUs have no names */
        snapshot_rank(&hosts);
    }
    holdings_free(&holdings);
    free(hosts.hosts);
    return places;
}
