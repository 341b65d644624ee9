#include "gpufind/claim/waiter.h"

#include <math.h>
#include <string.h>

#include "gpufind/base/text.h"
#include "gpufind/base/utf8.h"
#include "gpufind/fleet/queue.h"
#include "gpufind/fleet/waiting.h"
#include "gpufind/place/headroom.h"
#include "gpufind/source/claims/claims.h"

enum { MAX_HOSTS = 64, MAX_REQUEST_BYTES = 200 };

static const double RENEWAL_INTERVAL = 10; /* write_ticket gives a ticket 40 s */
static const double REWRITE_INTERVAL = 0.2;
static const double RETRY_INTERVAL = 2;
/* Listing claims shows that a job has ended, and costs far less than asking the driver. */
static const double LISTING_INTERVAL = 0.5;
static const double MAX_LISTINGS_PER_SECOND = 40;
/* A waiter that leaves its turn unused for this long has a reason that the line does not know. */
static const double TURN_TIMEOUT = 10;
/* When tickets vanish, as in a wipe, those ahead get this long to write theirs anew. */
static const double REGROUP_TIME = 3;

/* What the waiter knows of its ticket on one host. */
struct stub {
    char *host, *file;
    char *terms;   /* what others go by, as last sent; NULL while the host has no ticket */
    char *arrival; /* as the host has stamped it, or NULL */
    struct changes changes;
    double sent, written, failed, vanished;
    bool is_listed;
    bool is_outdated;       /* the ticket on the host has the arrival of an earlier job */
    bool stands_aside;      /* until others have the idle devices, and no shortage is left */
    double turn_since;      /* or 0 */
    struct strings claimed; /* the wanted devices that were claimed at the last step */
};

static struct stub *find_stub(const struct waiter *waiter, const char *host)
{
    for (size_t i = 0; i < waiter->stub_count; i++)
        if (text_equal(waiter->stubs[i]->host, host))
            return waiter->stubs[i];
    return NULL;
}

/* Hosts may share a claim-dir, so each ticket has a name of its own. */
static void add_stub(struct waiter *waiter, const char *host)
{
    struct stub *stub = xcalloc(1, sizeof *stub);
    *APPEND(waiter->stubs, waiter->stub_count) = stub;
    stub->host = xstrdup(host);
    stub->file = xformat("%s-t%zu.claim", waiter->spec.request.ticket, waiter->stub_count);
    stub->sent = stub->failed = stub->vanished = -INFINITY;
}

static bool is_claimed(const struct host *host, const struct device *device)
{
    return host_claim_on(host, device->gpu, device->instance) != NULL;
}

static bool stands_aside(struct stub *stub, const struct request *request,
                         const struct place *wanted, double now)
{
    const struct host *host = wanted->host;
    long idle = 0;
    for (size_t i = 0; i < wanted->count; i++)
        idle += queue_is_idle(host, wanted->devices[i].gpu, wanted->devices[i].instance);
    const struct ticket *own = queue_find(host, request->ticket);
    bool has_turn = own && (long)own->due.count == request->gpus && request->nodes == 1;
    if (!has_turn || stub->turn_since == 0)
        stub->turn_since = has_turn ? now : 0;
    char *shortage = headroom_shortage(request, host);
    bool could_start = idle >= request->gpus && !host->resting;
    bool is_late = has_turn && now > stub->turn_since + TURN_TIMEOUT;
    stub->stands_aside =
        stub->stands_aside ? could_start || shortage : could_start && (shortage || is_late);
    free(shortage);
    return stub->stands_aside;
}

/* The devices that the request waits for, on each host where it is to have a ticket. */
static struct placement list_wanted(struct waiter *waiter, const struct snapshot *snapshot,
                                    const struct request *request)
{
    struct placement wanted = {0};
    for (size_t i = 0; i < snapshot->count; i++) {
        const struct host *host = snapshot->hosts[i];
        bool has_stub = find_stub(waiter, host->name) != NULL;
        if ((!has_stub && waiter->stub_count == MAX_HOSTS) ||
            (waiter->avoided_hosts && strings_contain(waiter->avoided_hosts, host->name)))
            continue;
        struct place place = keeping_wanted(host, request);
        if (place.count > 0 && !has_stub)
            add_stub(waiter, host->name);
        if (place.count > 0 &&
            claim_spec_allowed(&waiter->spec, snapshot, host, request->gpus * request->nodes,
                               &(struct error){0}) &&
            !stands_aside(find_stub(waiter, host->name), request, &place, waiter->remote->now()))
            *APPEND(wanted.places, wanted.count) = place;
        else
            place_free(&place);
    }
    if ((long)wanted.count < request->nodes)
        placement_free(&wanted);
    return wanted;
}

/* Leaves out the words for people, so that two results are equal if the line would not change. */
static struct ticket make_terms(const struct waiter *waiter, const struct request *request,
                                const struct place *wanted, long held)
{
    const struct host *host = wanted->host;
    bool keeps = strings_contain(&waiter->keeping.hosts, host->name);
    struct ticket ticket = {.command = xstrdup(waiter->command),
                            .gpus = request->gpus,
                            .nodes = request->nodes,
                            .seconds = request->time_limit > 0 ? request->time_limit : UNKNOWN,
                            .also_held = held - queue_count_claimed(host, host_account(host)),
                            .seniority = xformat("%.0f", waiter->seniority * 1000),
                            .keeps = keeps,
                            .begun = keeps && waiter->keeping.begun,
                            .gathers = waiter->keeping.hosts.count > 0};
    for (size_t i = 0; i < wanted->count; i++)
        strings_add(&ticket.wanted, device_uuid(&wanted->devices[i]));
    return ticket;
}

static void write_ticket(const struct waiter *waiter, struct stub *stub, struct ticket *ticket)
{
    double now = waiter->remote->now();
    char *described = request_describe(&waiter->spec.request);
    ticket->request = utf8_clean_bytes(described, MIN(strlen(described), MAX_REQUEST_BYTES));
    ticket->note = xstrdup(waiter->spec.note);
    ticket->jobs = waiter->jobs;
    char *fields = claims_ticket_fields(ticket);
    changes_send(&stub->changes, waiter->remote, stub->host, "write_ticket", stub->file,
                 units_number(lround((now - waiter->since) * 1000), "").text,
                 text_or(stub->arrival, ""), fields, NULL);
    stub->sent = stub->written = now;
    stub->is_outdated = false;
    free(fields);
    free(described);
}

static void withdraw_ticket(const struct waiter *waiter, struct stub *stub)
{
    if (stub->terms)
        changes_send(&stub->changes, waiter->remote, stub->host, "drop_claim", stub->file, NULL);
    alloc_replace(&stub->terms, NULL);
    stub->is_listed = false;
}

static bool awaits_release(const struct waiter *waiter, const struct stub *stub)
{
    for (size_t i = 0; i < stub->claimed.count; i++)
        if (!waiter->own_devices || !strings_contain(waiter->own_devices, stub->claimed.items[i]))
            return true;
    return false;
}

/* Whether anyone else waits there. The order among a batch's own tickets decides nothing. */
static bool has_rivals(const struct waiter *waiter, const struct host *host)
{
    for (size_t i = 0; i < host->machine.ticket_count; i++)
        if (!queue_is_own(host, &host->machine.tickets[i], waiter->spec.request.ticket))
            return true;
    return false;
}

static void tend_ticket(const struct waiter *waiter, struct stub *stub, const struct host *host,
                        struct ticket *ticket)
{
    double now = waiter->remote->now();
    const struct ticket *own = queue_find(host, waiter->spec.request.ticket);
    if (stub->is_listed && !own)
        stub->vanished = now;
    stub->is_listed = own != NULL;
    /* The arrival goes back into a shell's arithmetic. */
    if (own && !stub->is_outdated && text_made_of(own->arrival, TEXT_DIGITS) &&
        own->arrival[0] != '0' && strlen(own->arrival) < 16)
        alloc_replace(&stub->arrival, xstrdup(own->arrival));
    bool is_alone = own && !has_rivals(waiter, host);
    char *terms = claims_ticket_fields(ticket);
    bool has_changed = stub->is_outdated || !text_equal(terms, stub->terms);
    bool is_urgent = !own || own->keeps != ticket->keeps || own->begun != ticket->begun ||
                     own->wanted.count != ticket->wanted.count || (has_changed && !is_alone);
    double listing_interval = fmax(LISTING_INTERVAL * (host->resting ? 2 : 1),
                                   (double)waiter->stub_count / MAX_LISTINGS_PER_SECOND);
    if (now >= stub->written + (is_urgent ? REWRITE_INTERVAL : RENEWAL_INTERVAL) || !stub->terms ||
        (stub->is_outdated && !is_alone)) {
        write_ticket(waiter, stub, ticket);
        alloc_replace(&stub->terms, xstrdup(terms));
    } else if (now >= stub->sent + listing_interval &&
               (!is_alone || awaits_release(waiter, stub))) {
        changes_send(&stub->changes, waiter->remote, stub->host, "true", NULL);
        stub->sent = now;
    }
    free(terms);
}

/* The reading from before a job's end may still show its process. */
static void probe_if_released(const struct waiter *waiter, struct stub *stub,
                              const struct place *wanted)
{
    const struct host *host = wanted->host;
    struct strings claimed = {0};
    for (size_t i = 0; i < wanted->count; i++) {
        const struct device *device = &wanted->devices[i];
        if (is_claimed(host, device))
            strings_add(&claimed, device_uuid(device));
        else if (!host->resting && strings_contain(&stub->claimed, device_uuid(device)) &&
                 !queue_is_idle(host, device->gpu, device->instance))
            remote_probe(waiter->remote, host->name);
    }
    strings_free(&stub->claimed);
    stub->claimed = claimed;
}

/* Whether the host has answered the last change, and may get the next. */
static bool is_ready(const struct waiter *waiter, struct stub *stub)
{
    if (!changes_done(&stub->changes))
        return false;
    if (changes_failure(&stub->changes, &(struct error){0}))
        stub->failed = waiter->remote->now();
    changes_clear(&stub->changes, waiter->remote);
    return waiter->remote->now() >= stub->failed + RETRY_INTERVAL;
}

void waiter_step(struct waiter *waiter)
{
    const struct snapshot *snapshot = remote_snapshot(waiter->remote);
    struct request request = claim_spec_request(&waiter->spec, snapshot->time);
    if (waiter->seniority == 0)
        waiter->seniority = snapshot->time - (waiter->remote->now() - waiter->since);
    struct placement wanted = list_wanted(waiter, snapshot, &request);
    if (waiter->may_keep && request.gpus * request.nodes > 1)
        keeping_update(&waiter->keeping, &request, snapshot, &wanted);
    else
        keeping_free(&waiter->keeping);
    long held = waiting_count_held(snapshot, NULL);
    for (size_t i = 0; i < waiter->stub_count; i++) {
        struct stub *stub = waiter->stubs[i];
        const struct place *place = placement_find(&wanted, stub->host);
        if (place)
            probe_if_released(waiter, stub, place);
        /* A host that misses one reading keeps the ticket, for as long as that lasts. */
        if (!host_was_read(snapshot_find(snapshot, stub->host)))
            continue;
        /* A batch's new place must reach the host before its next lease does. */
        bool hurries = place && stub->is_outdated && has_rivals(waiter, place->host);
        if (!is_ready(waiter, stub) && !hurries)
            continue;
        if (place) {
            struct ticket ticket = make_terms(waiter, &request, place, held);
            tend_ticket(waiter, stub, place->host, &ticket);
            record_clear(&ticket_schema, &ticket);
        } else {
            withdraw_ticket(waiter, stub);
        }
    }
    placement_free(&wanted);
}

bool waiter_lets_rest(const struct waiter *waiter, const struct host *host)
{
    const struct request *request = &waiter->spec.request;
    const struct stub *stub = find_stub(waiter, host->name);
    if (stub && waiter->remote->now() < stub->vanished + REGROUP_TIME)
        return true;
    const struct ticket *own = queue_find(host, request->ticket);
    if (own) /* a request that shares needs no idle device */
        return !request->share && !request_joins(request) && queue_is_behind_another(host, own);
    for (struct device_cursor at = {0}; machine_next_device(&host->machine, &at);) {
        struct device device = device_of(host, at.gpu, at.instance);
        if (request_could_use(request, host, &device))
            return false;
    }
    return host->status == HOST_OK && host->machine.ticket_count > 0;
}

void waiter_rejoin(struct waiter *waiter)
{
    waiter->since = waiter->remote->now();
    waiter->seniority = 0;
    if (waiter->keeping.begun)
        keeping_free(&waiter->keeping);
    for (size_t i = 0; i < waiter->stub_count; i++) {
        struct stub *stub = waiter->stubs[i];
        alloc_replace(&stub->arrival, NULL);
        stub->is_outdated = true;
        stub->stands_aside = false;
        stub->turn_since = 0;
    }
}

long waiter_place(const struct waiter *waiter)
{
    const struct snapshot *snapshot = remote_snapshot(waiter->remote);
    long best = 0;
    for (size_t i = 0; i < snapshot->count; i++) {
        const struct ticket *own = queue_find(snapshot->hosts[i], waiter->spec.request.ticket);
        if (own && (best == 0 || own->place < best))
            best = own->place;
    }
    return best;
}

bool waiter_leave(struct waiter *waiter)
{
    bool has_left = true;
    for (size_t i = 0; i < waiter->stub_count; i++) {
        struct stub *stub = waiter->stubs[i];
        withdraw_ticket(waiter, stub);
        const struct host *host = snapshot_find(remote_snapshot(waiter->remote), stub->host);
        has_left = has_left && (changes_done(&stub->changes) || !host_was_read(host));
    }
    return has_left;
}

void waiter_free(struct waiter *waiter)
{
    for (size_t i = 0; i < waiter->stub_count; i++) {
        struct stub *stub = waiter->stubs[i];
        changes_clear(&stub->changes, waiter->remote);
        strings_free(&stub->claimed);
        free(stub->host);
        free(stub->file);
        free(stub->terms);
        free(stub->arrival);
        free(stub);
    }
    free(waiter->stubs);
    keeping_free(&waiter->keeping);
    *waiter = (struct waiter){0};
}
