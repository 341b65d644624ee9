#include <limits.h>

#include "gpufind/base/clock.h"
#include "gpufind/batch/dispatch.h"
#include "gpufind/claim/change.h"
#include "gpufind/fleet/claim_rules.h"
#include "gpufind/fleet/queue.h"
#include "gpufind/source/claims/claims.h"

/* The caller frees `hosts`. */
static struct snapshot usable_hosts(const struct batch *batch)
{
    const struct snapshot *all = poller_snapshot(batch->poller);
    struct snapshot usable = {.time = all->time};
    for (size_t i = 0; i < all->count; i++)
        if (!strings_contain(&batch->excluded_hosts, all->hosts[i]->name))
            *APPEND(usable.hosts, usable.count) = all->hosts[i];
    return usable;
}

/* The most lenient of the hosts' caps; placement keeps to each host's own. */
static long lab_cap(const struct snapshot *snapshot)
{
    long cap = 0;
    for (size_t i = 0; i < snapshot->count; i++) {
        long own = snapshot->hosts[i]->rules.max_claim_gpus;
        cap = MAX(cap, own > 0 ? own : INT_MAX);
    }
    return cap;
}

static long count_my_devices(const struct snapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->count; i++) {
        const struct host *host = snapshot->hosts[i];
        if (host->rules.max_claim_gpus > 0 && host_was_read(host))
            return claim_rules_devices_held(snapshot, text_or(host->account, host->login),
                                            snapshot->time, snapshot->time + CLAIMS_LEASE_SECONDS);
    }
    return 0;
}

static struct queue_limits limits_of(const struct batch *batch, const struct snapshot *snapshot)
{
    struct queue_limits limits = {0};
    struct lookup seen = {0};
    for (size_t i = 0; i < batch->count; i++) {
        const struct job_attempt *attempt =
            batch_job_is_open(&batch->jobs[i]) ? batch_attempt(batch, &batch->jobs[i]) : NULL;
        for (size_t j = 0; attempt && j < attempt->devices.count; j++)
            limits.own_devices += lookup_add(&seen, attempt->devices.items[j], 0);
    }
    lookup_free(&seen);
    limits.my_devices = count_my_devices(snapshot);
    long allowed = lab_cap(snapshot) - limits.my_devices;
    limits.max_devices =
        MIN(allowed,
            batch->options->max_gpus > 0 ? batch->options->max_gpus - limits.own_devices : INT_MAX);
    return limits;
}

void dispatch_refuse_impossible(struct batch *batch)
{
    struct snapshot hosts = usable_hosts(batch);
    struct totals totals = snapshot_totals(&hosts);
    long cap = lab_cap(&hosts);
    const struct request *possible = NULL;
    for (size_t i = 0; totals.hosts_read > 0 && i < batch->count; i++) {
        struct job *job = &batch->jobs[i];
        if (job->state != JOB_WAITING || (possible && request_equal(possible, &job->line->request)))
            continue;
        const struct request *request = &job->line->request;
        char *wanted = request_describe(request);
        struct error reason = {0};
        if (request->gpus > cap ||
            (batch->options->max_gpus > 0 && request->gpus > batch->options->max_gpus))
            error_set(&reason, "%s can never fit under %s", wanted,
                      request->gpus > cap ? "the lab's max-claim-gpus" : "--max-gpus");
        else if (!queue_could_ever_fit(&hosts, request))
            error_set(&reason,
                      "no host%s could ever give %s; gpufind list --long shows what they have",
                      totals.hosts_read < totals.hosts ? " that answered" : "", wanted);
        else
            possible = request;
        if (possible != request)
            batch_refuse(batch, job, reason.text);
        free(wanted);
    }
    free(hosts.hosts);
}

static void exclude_host(struct batch *batch, const char *host, const struct error *error)
{
    strings_add_once(&batch->excluded_hosts, host);
    struct snapshot left = usable_hosts(batch);
    if (snapshot_totals(&left).hosts_read == 0) {
        batch->broken = true;
        batch->error = *error;
    } else {
        char *sentence = xformat("%s. It gets no jobs", error->text);
        batch->options->tell(sentence);
        free(sentence);
        dispatch_refuse_impossible(batch);
    }
    free(left.hosts);
}

static void launch_held(struct batch *batch, struct job *job, struct allocation *allocation)
{
    struct allocation_part *part = &allocation->parts[0];
    struct token id = text_random();
    char *command = batch_command(job);
    struct job_attempt attempt = {.key = (char *)job->key,
                                  .id = id.text,
                                  .host = part->host,
                                  .lease = part->file,
                                  .devices = part->uuids,
                                  .log = batch_log_path(batch, job, id.text),
                                  .exit_status = UNKNOWN};
    struct launch launch = {.setup = &batch->options->setup,
                            .host = part->host,
                            .part = part,
                            .command = command,
                            .id = id.text,
                            .log = attempt.log};
    struct error error;
    char *answer = NULL;
    batch_open_attempt(batch, job, &attempt);
    enum launch_result result = batch_sync(batch)
                                    ? launch_detached(batch->poller, &launch, &answer, &error)
                                    : LAUNCH_REFUSED;
    if (result == LAUNCH_DONE) {
        job->started = clock_wall();
        batch_tell(batch, job, "started on %s %s; log %s", part->host, part->indices, attempt.log);
    } else if (result == LAUNCH_REFUSED) {
        batch_void_attempt(batch, job);
        if (!batch->broken)
            exclude_host(batch, part->host, &error);
        take_withdraw(batch->poller, allocation);
    } /* otherwise the host's record tells, at the next look */
    free(answer);
    free(attempt.log);
    free(command);
}

static bool start(struct batch *batch, struct job *job, const struct placement *placement)
{
    struct claim_spec spec = {
        .request = job->line->request, .kind = CLAIM_FOR_JOB, .seconds = CLAIMS_LEASE_SECONDS};
    struct label note = units_label("batch, line %ld", job->line->number);
    spec.note = note.text;
    char *host = xstrdup(placement->places[0].host->name);
    struct allocation allocation;
    struct error error;
    enum take_result result = take_hold(batch->poller, &spec, placement, &allocation, &error);
    if (result == TAKE_HELD)
        launch_held(batch, job, &allocation);
    else if (result == TAKE_FAILED && text_has(error.text, "claim-dir"))
        exclude_host(batch, host, &error);
    else if (result == TAKE_FAILED)
        poller_ask(batch->poller, host);
    allocation_free(&allocation);
    free(host);
    return result == TAKE_HELD;
}

bool dispatch_to_hosts(struct batch *batch)
{
    struct waiting_job *queue = xcalloc(batch->count, sizeof *queue);
    struct request *requests = xcalloc(batch->count, sizeof *requests);
    struct job **jobs = xcalloc(batch->count, sizeof(struct job *));
    size_t count = 0;
    for (size_t i = 0; i < batch->count; i++) {
        if (batch->jobs[i].state != JOB_WAITING)
            continue;
        jobs[count] = &batch->jobs[i];
        requests[count] = take_request(&(struct claim_spec){.request = jobs[count]->line->request,
                                                            .seconds = CLAIMS_LEASE_SECONDS});
        queue[count] = (struct waiting_job){&requests[count], jobs[count]->overtaken};
        count++;
    }
    struct snapshot hosts = usable_hosts(batch);
    struct placement placement = {0};
    size_t position = 0;
    bool started =
        queue_next(&hosts, queue, count, limits_of(batch, &hosts), &position, &placement) &&
        start(batch, jobs[position], &placement);
    for (size_t i = 0; started && i < position; i++)
        jobs[i]->overtaken++;
    placement_free(&placement);
    free(hosts.hosts);
    free(jobs);
    free(requests);
    free(queue);
    return started;
}
