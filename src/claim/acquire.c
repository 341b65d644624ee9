#include "gpufind/claim/acquire.h"

#include <math.h>
#include <string.h>

#include "gpufind/base/clock.h"
#include "gpufind/base/interrupt.h"
#include "gpufind/base/text.h"
#include "gpufind/claim/change.h"
#include "gpufind/fleet/claim_rules.h"
#include "gpufind/source/claims/claims.h"

enum { ID_LENGTH = 8, LOSSES_BEFORE_SCATTERING = 2 };

/* How long to go on while others' tentative claims might yet be withdrawn, and in all. */
static const double SETTLING_TIME = 3;
static const double RACING_TIME = 60;

struct request take_request(const struct claim_spec *spec)
{
    struct request request = spec->request;
    request.ahead = spec->delay > 0;
    request.from = clock_wall() + spec->delay;
    request.until = request.from + spec->seconds;
    return request;
}

static bool rules_allow(const struct snapshot *snapshot, const struct host *host,
                        const struct claim_spec *spec, long more, struct error *reason)
{
    struct request request = take_request(spec);
    long held = host->rules.max_claim_gpus > 0
                    ? claim_rules_devices_held(snapshot, text_or(host->account, host->login),
                                               request.from, request.until)
                    : 0;
    return claim_rules_allow(host, held, more, spec->kind == CLAIM_BY_HAND ? spec->seconds : 0,
                             reason);
}

enum take_result take_place(const struct snapshot *snapshot, const struct claim_spec *spec,
                            struct placement *placement, struct error *error)
{
    struct request request = take_request(spec);
    struct snapshot allowed = {0};
    bool refused = false;
    for (size_t i = 0; i < snapshot->count; i++) {
        struct host *host = snapshot->hosts[i];
        if (!host_was_read(host))
            continue;
        /* Named GPUs may be mine already, through a job; the check after the hold counts them. */
        if (rules_allow(snapshot, host, spec, request.named ? 0 : request.gpus * request.nodes,
                        error))
            *APPEND(allowed.hosts, allowed.count) = host;
        else
            refused = true;
    }
    bool placed = place_request(&allowed, &request, placement);
    refused = refused && (allowed.count == 0 || place_possible(snapshot, &request));
    free(allowed.hosts);
    if (placed)
        return TAKE_HELD;
    return refused ? TAKE_REFUSED : TAKE_NO_ROOM;
}

static void add_part(struct allocation *allocation, const struct claim_spec *spec,
                     const struct place *place, struct changes *changes, struct poller *poller)
{
    struct allocation_part *part = APPEND(allocation->parts, allocation->count);
    part->host = xstrdup(place->host->name);
    part->file = xformat("%s-%zu.claim", allocation->id.text, allocation->count);
    const struct request *request = &spec->request;
    struct claim claim = {
        .kind = spec->kind,
        .note = (char *)spec->note,
        .within = (char *)spec->within,
        .shared = request_joins(request),
        .memory_mib = request->memory_mib > 0 ? request->memory_mib : UNKNOWN,
        .utilization_percent =
            request->utilization_percent > 0 ? request->utilization_percent : UNKNOWN,
    };
    for (size_t i = 0; i < place->count; i++) {
        strings_add(&part->uuids, device_uuid(&place->devices[i]));
        strings_add(&claim.indices, device_index(&place->devices[i]).text);
    }
    claim.uuids = part->uuids;
    part->indices = place_indices(place);
    char *rest = claims_describe(&claim);
    changes_add(changes, part->host,
                claims_change_script(changes_folder(poller, part->host), "hold_claim", part->file,
                                     units_number(lround(spec->delay), "").text,
                                     units_number(lround(ceil(spec->seconds)), "").text, rest,
                                     NULL));
    free(rest);
    strings_free(&claim.indices);
}

/* By the listing that followed the hold, in which every earlier claim must show. */
static bool is_unopposed(const struct snapshot *snapshot, const struct claim_spec *spec,
                         const struct allocation_part *part, struct allocation *allocation)
{
    const struct host *host = snapshot_find(snapshot, part->host);
    const struct claim *own = claim_by_file(host, part->file);
    if (!own || spec->within)
        return own != NULL;
    struct request request = take_request(spec);
    request.own_file = part->file;
    request.from = allocation->start = own->start;
    request.until = allocation->end = own->end;
    struct place candidates = place_candidates(host, &request);
    size_t still_free = 0;
    for (size_t i = 0; i < candidates.count; i++)
        still_free += strings_contain(&part->uuids, device_uuid(&candidates.devices[i]));
    place_free(&candidates);
    return still_free == part->uuids.count;
}

enum take_result take_hold(struct poller *poller, const struct claim_spec *spec,
                           const struct placement *placement, struct allocation *allocation,
                           struct error *error)
{
    allocation->parts = NULL;
    allocation->count = 0;
    allocation->id = text_random();
    allocation->id.text[ID_LENGTH] = '\0';
    struct changes changes = {0};
    for (size_t i = 0; i < placement->count; i++)
        add_part(allocation, spec, &placement->places[i], &changes, poller);
    enum take_result result = changes_run(&changes, poller, error) ? TAKE_HELD : TAKE_FAILED;
    const struct snapshot *snapshot = poller_snapshot(poller);
    for (size_t i = 0; result == TAKE_HELD && i < allocation->count; i++) {
        if (!is_unopposed(snapshot, spec, &allocation->parts[i], allocation))
            result = TAKE_NO_ROOM;
        else if (!spec->within &&
                 !rules_allow(snapshot, snapshot_find(snapshot, allocation->parts[i].host), spec, 0,
                              error))
            result = TAKE_REFUSED;
    }
    if (result != TAKE_HELD)
        take_withdraw(poller, allocation);
    return result;
}

static bool change_each(struct poller *poller, const struct allocation *allocation,
                        const char *function, struct error *error)
{
    struct changes changes = {0};
    for (size_t i = 0; i < allocation->count; i++) {
        const struct allocation_part *part = &allocation->parts[i];
        changes_add(
            &changes, part->host,
            claims_change_script(changes_folder(poller, part->host), function, part->file, NULL));
    }
    return changes_run(&changes, poller, error);
}

bool take_confirm(struct poller *poller, struct allocation *allocation, struct error *error)
{
    bool confirmed = change_each(poller, allocation, "confirm_claim", error);
    if (!confirmed)
        take_withdraw(poller, allocation);
    return confirmed;
}

void take_withdraw(struct poller *poller, struct allocation *allocation)
{
    struct error unused; /* what cannot be withdrawn expires */
    change_each(poller, allocation, "drop_claims", &unused);
    allocation_free(allocation);
}

/* Lists anew where someone else's claim was still tentative. False where there is none. */
static bool look_again(struct poller *poller)
{
    const struct snapshot *snapshot = poller_snapshot(poller);
    struct changes changes = {0};
    for (size_t i = 0; i < snapshot->count; i++) {
        const struct host *host = snapshot->hosts[i];
        bool unsettled = false;
        for (size_t j = 0; j < host->claim_count; j++)
            unsettled = unsettled || host->claims[j].tentative;
        if (unsettled)
            changes_add(&changes, host->name,
                        claims_change_script(changes_folder(poller, host->name), "true", NULL));
    }
    bool any = changes.count > 0;
    if (any)
        poller_idle(poller, 0.05 + 0.15 * random_fraction());
    changes_run(&changes, poller, &(struct error){0});
    return any;
}

static struct snapshot without(const struct snapshot *snapshot, const struct error *failures,
                               size_t count)
{
    struct snapshot rest = {0};
    for (size_t i = 0; i < snapshot->count; i++) {
        bool failed = false;
        for (size_t j = 0; j < count; j++)
            failed = failed || changes_blame(&failures[j], snapshot->hosts[i]->name);
        if (!failed)
            *APPEND(rest.hosts, rest.count) = snapshot->hosts[i];
    }
    return rest;
}

enum take_result take_best(struct poller *poller, const struct claim_spec *spec,
                           struct allocation *allocation, struct error *error)
{
    struct claim_spec attempt = *spec;
    struct error *failures = NULL;
    size_t failure_count = 0;
    double deadline = clock_now() + RACING_TIME;
    double settled = clock_now() + SETTLING_TIME;
    enum take_result result = TAKE_NO_ROOM;
    for (int losses = 0; clock_now() < deadline && !interrupt_pending();) {
        struct snapshot hosts = without(poller_snapshot(poller), failures, failure_count);
        struct placement placement;
        result = take_place(&hosts, &attempt, &placement, error);
        free(hosts.hosts);
        if (result != TAKE_HELD) {
            if (clock_now() < settled && look_again(poller))
                continue;
            break;
        }
        result = take_hold(poller, &attempt, &placement, allocation, error);
        placement_free(&placement);
        if (result == TAKE_HELD || result == TAKE_REFUSED)
            break;
        if (result == TAKE_FAILED)
            *APPEND(failures, failure_count) = *error;
        if (++losses >= LOSSES_BEFORE_SCATTERING) {
            attempt.request.rotation = (size_t)(random_fraction() * 1000);
            poller_idle(poller, fmin(0.01 * losses, 0.2) * random_fraction());
        }
        settled = clock_now() + SETTLING_TIME;
    }
    if (result == TAKE_NO_ROOM && failure_count > 0) {
        *error = failures[0];
        result = TAKE_FAILED;
    }
    free(failures);
    return result;
}

void allocation_free(struct allocation *allocation)
{
    for (size_t i = 0; i < allocation->count; i++) {
        free(allocation->parts[i].host);
        free(allocation->parts[i].file);
        free(allocation->parts[i].indices);
        strings_free(&allocation->parts[i].uuids);
    }
    free(allocation->parts);
    *allocation = (struct allocation){0};
}
