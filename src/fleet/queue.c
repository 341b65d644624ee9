#include "gpufind/fleet/queue.h"

#include <math.h>
#include <string.h>

#include "gpufind/base/text.h"
#include "gpufind/fleet/activity.h"
#include "gpufind/fleet/claim_rules.h"

/* More than this is garbage, and could overflow. */
enum { MAX_NODES = 1000000 };

static const char *uuid_at(const struct device_cursor *at)
{
    return at->instance ? at->instance->uuid : at->gpu->uuid;
}

bool queue_is_idle(const struct host *host, const struct gpu *gpu,
                   const struct mig_device *instance)
{
    enum gpu_state state = instance ? instance->state : gpu->state;
    return (state == GPU_FREE || state == GPU_CLAIMED) && !activity_has_work(gpu, instance) &&
           !host_claim_on(host, gpu, instance);
}

long queue_count_claimed(const struct host *host, const char *user)
{
    struct strings uuids = {0};
    for (size_t i = 0; i < host->machine.claim_count; i++) {
        const struct claim *claim = &host->machine.claims[i];
        bool counts = text_equal(claim->user, user) && host_claim_holds(host, claim);
        for (size_t j = 0; counts && j < claim->uuids.count; j++)
            strings_add_once(&uuids, claim->uuids.items[j]);
    }
    long count = (long)uuids.count;
    strings_free(&uuids);
    return count;
}

static bool could_be_served(const struct host *host, const struct ticket *ticket)
{
    long wanted = 0;
    for (struct device_cursor at = {0}; machine_next_device(&host->machine, &at);)
        wanted += strings_contain(&ticket->wanted, uuid_at(&at));
    double seconds = text_equal(ticket->command, "claim") ? (double)ticket->seconds : 0;
    return ticket->gpus >= 1 && ticket->gpus <= wanted && ticket->nodes >= 1 &&
           claim_rules_allow(host, queue_count_claimed(host, ticket->user),
                             ticket->gpus * ticket->nodes, seconds, &(struct error){0});
}

/* A time that is missing or garbled comes last. */
static double milliseconds(const char *text)
{
    return text_made_of(text, TEXT_DIGITS) ? strtod(text, NULL) : INFINITY;
}

static int by_time(const char *a, const char *b)
{
    return COMPARE(milliseconds(a), milliseconds(b));
}

/*
 * A large request would otherwise lose its turn just before it is complete, when those whose jobs
 * it has waited for come to hold nothing.
 */
static bool is_locked_in(const struct ticket *ticket)
{
    return ticket->keeps && ticket->begun;
}

static int by_turn(const void *left, const void *right)
{
    const struct ticket *a = left;
    const struct ticket *b = right;
    if (is_locked_in(a) != is_locked_in(b))
        return is_locked_in(a) ? -1 : 1;
    if (!is_locked_in(a) && a->held != b->held)
        return COMPARE(a->held, b->held);
    int order = by_time(a->arrival, b->arrival);
    return order != 0 ? order : strcmp(a->file, b->file);
}

bool queue_is_senior(const struct ticket *a, const struct ticket *b)
{
    int order = by_time(a->seniority, b->seniority);
    return (order != 0 ? order : strcmp(a->id, b->id)) < 0;
}

/* Of the requests for several hosts only the senior one keeps, so no two wait for each other. */
static bool keeps_here(const struct machine *machine, const struct ticket *ticket)
{
    for (size_t i = 0; ticket->nodes > 1 && i < machine->ticket_count; i++) {
        const struct ticket *other = &machine->tickets[i];
        if (other->nodes > 1 && other->keeps && queue_is_senior(other, ticket))
            return false;
    }
    return ticket->keeps;
}

static bool is_short(const struct host *host, long seconds)
{
    return seconds > 0 && seconds <= host->rules.short_seconds;
}

bool queue_ends_soon(const struct host *host, const struct claim *claim)
{
    if (claim->kind == CLAIM_FOR_JOB && claim->time_limit <= 0)
        return false;
    double end =
        claim->kind == CLAIM_FOR_JOB ? claim->start + (double)claim->time_limit : claim->end;
    return end <= host->judged + (double)host->rules.short_seconds + 1;
}

const struct ticket *queue_due_to(const struct host *host, const char *uuid)
{
    for (size_t i = 0; i < host->machine.ticket_count; i++)
        if (strings_contain(&host->machine.tickets[i].due, uuid))
            return &host->machine.tickets[i];
    return NULL;
}

/* Takes either those devices that are among `last`, or the others. */
static void take_idle(const struct host *host, struct ticket *ticket, const struct strings *last,
                      bool among_last)
{
    for (struct device_cursor at = {0};
         (long)ticket->due.count < ticket->gpus && machine_next_device(&host->machine, &at);)
        if (strings_contain(&ticket->wanted, uuid_at(&at)) &&
            strings_contain(last, uuid_at(&at)) == among_last &&
            queue_is_idle(host, at.gpu, at.instance) && !queue_due_to(host, uuid_at(&at)))
            strings_add(&ticket->due, uuid_at(&at));
}

static void await_held(const struct host *host, struct ticket *ticket)
{
    for (struct device_cursor at = {0}; machine_next_device(&host->machine, &at);) {
        const struct claim *claim = host_claim_on(host, at.gpu, at.instance);
        if (!claim || !strings_contain(&ticket->wanted, uuid_at(&at)))
            continue;
        ticket->ending += queue_ends_soon(host, claim);
        if (claim->shared && (long)(ticket->due.count + ticket->awaited.count) < ticket->gpus)
            strings_add(&ticket->awaited, uuid_at(&at));
    }
}

static size_t count_common(const struct strings *a, const struct strings *b)
{
    size_t count = 0;
    for (size_t i = 0; i < a->count; i++)
        count += strings_contain(b, a->items[i]);
    return count;
}

/* The tickets must have nothing due yet. Each takes devices of `last` only for want of others. */
static void order_and_allot(struct host *host, const struct strings *last)
{
    struct machine *machine = &host->machine;
    for (size_t i = 0; i < machine->ticket_count; i++)
        machine->tickets[i].held = queue_count_claimed(host, machine->tickets[i].user) +
                                   MIN(MAX(machine->tickets[i].also_held, 0), MAX_NODES);
    sort_items(machine->tickets, machine->ticket_count, sizeof *machine->tickets, by_turn);
    for (size_t i = 0; i < machine->ticket_count; i++) {
        struct ticket *ticket = &machine->tickets[i];
        take_idle(host, ticket, last, false);
        take_idle(host, ticket, last, true);
        bool can_start = ticket->nodes == 1 && (long)ticket->due.count == ticket->gpus;
        ticket->ending = 0;
        if (keeps_here(machine, ticket) || ticket->gpus * ticket->nodes == 1)
            await_held(host, ticket);
        else if (!can_start)
            strings_free(&ticket->due);
    }
}

static void number_places(struct machine *machine)
{
    for (size_t i = 0; i < machine->ticket_count; i++) {
        struct ticket *ticket = &machine->tickets[i];
        ticket->place = 1;
        for (const struct ticket *ahead = machine->tickets; ahead < ticket; ahead++)
            ticket->place += count_common(&ahead->wanted, &ticket->wanted) > 0;
    }
}

void queue_judge(struct host *host)
{
    struct machine *machine = &host->machine;
    size_t kept = 0;
    for (size_t i = 0; i < machine->ticket_count; i++) {
        struct ticket *ticket = &machine->tickets[i];
        strings_free(&ticket->due);
        strings_free(&ticket->awaited);
        if (ticket->nodes <= MAX_NODES && could_be_served(host, ticket))
            machine->tickets[kept++] = *ticket;
        else
            record_clear(&ticket_schema, ticket);
    }
    machine->ticket_count = kept;
    order_and_allot(host, &(struct strings){0});
    number_places(machine);
}

const struct ticket *queue_find(const struct host *host, const char *id)
{
    for (size_t i = 0; i < host->machine.ticket_count; i++) {
        const struct ticket *ticket = &host->machine.tickets[i];
        if (text_equal(ticket->id, id) && text_equal(ticket->user, host_account(host)))
            return ticket;
    }
    return NULL;
}

/* Lending ends once short jobs are all that is in the way, or they would follow each other. */
static bool lends(const struct ticket *ticket)
{
    return (long)ticket->due.count + ticket->ending < ticket->gpus;
}

/* Short waiters borrow in their turn. `end` is the asker's own ticket, or the end of the line. */
static bool may_borrow(const struct host *host, const struct ticket *lender,
                       const struct ticket *end, struct asker asker)
{
    for (const struct ticket *ahead = host->machine.tickets; ahead < end; ahead++)
        if (is_short(host, ahead->seconds) && !ahead->keeps && ahead->due.count == 0 &&
            ahead->nodes == 1 && (long)count_common(&lender->due, &ahead->wanted) >= ahead->gpus)
            return false;
    return is_short(host, asker.seconds) && lends(lender);
}

bool queue_is_own(const struct host *host, const struct ticket *ticket, const char *id)
{
    return *id && text_equal(ticket->user, host_account(host)) &&
           strncmp(ticket->id, id, TICKET_OWNER_LENGTH) == 0;
}

/* A batch's jobs start in the order of its file, whichever of its tickets has the turn. */
static bool is_of_same_batch(const struct host *host, const struct ticket *ticket,
                             struct asker asker)
{
    return !ticket->keeps && queue_is_own(host, ticket, asker.ticket);
}

const struct ticket *queue_blocker(const struct host *host, const char *uuid, struct asker asker)
{
    const struct machine *machine = &host->machine;
    if (machine->ticket_count == 0)
        return NULL;
    const struct ticket *own = queue_find(host, asker.ticket);
    const struct ticket *end = own ? own : machine->tickets + machine->ticket_count;
    const struct ticket *owner = queue_due_to(host, uuid);
    if (owner)
        return owner == own || is_of_same_batch(host, owner, asker) ||
                       may_borrow(host, owner, end, asker)
                   ? NULL
                   : owner;
    for (const struct ticket *ahead = machine->tickets; ahead < end; ahead++)
        if (strings_contain(&ahead->awaited, uuid) && !is_of_same_batch(host, ahead, asker))
            return ahead;
    return NULL;
}

/* A copy of the host without the claim, which shares all but its arrays of claims and tickets. */
static struct host before_claim(const struct host *host, const struct claim *claim)
{
    const struct machine *machine = &host->machine;
    struct host before = *host;
    before.machine.claims = NULL;
    before.machine.tickets = NULL;
    before.machine.claim_count = before.machine.ticket_count = 0;
    for (size_t i = 0; i < machine->claim_count; i++)
        if (&machine->claims[i] != claim)
            *APPEND(before.machine.claims, before.machine.claim_count) = machine->claims[i];
    for (size_t i = 0; i < machine->ticket_count; i++) {
        struct ticket *ticket = APPEND(before.machine.tickets, before.machine.ticket_count);
        *ticket = machine->tickets[i];
        ticket->due = ticket->awaited = (struct strings){0};
    }
    order_and_allot(&before, &claim->uuids);
    return before;
}

bool queue_allows(const struct host *host, const struct claim *claim, struct asker asker)
{
    struct host before = before_claim(host, claim);
    const struct ticket *own = queue_find(&before, asker.ticket);
    bool allowed = true;
    for (size_t i = 0; allowed && i < claim->uuids.count; i++) {
        const struct ticket *blocker = queue_blocker(&before, claim->uuids.items[i], asker);
        allowed = !blocker || (own && own < blocker);
    }
    for (size_t i = 0; i < before.machine.ticket_count; i++) {
        strings_free(&before.machine.tickets[i].due);
        strings_free(&before.machine.tickets[i].awaited);
    }
    free(before.machine.tickets);
    free(before.machine.claims);
    return allowed;
}

bool queue_is_behind_another(const struct host *host, const struct ticket *ticket)
{
    if ((long)ticket->due.count == ticket->gpus)
        return false;
    for (const struct ticket *ahead = host->machine.tickets; ahead < ticket; ahead++) {
        bool takes_first = ahead->keeps ? !is_short(host, ticket->seconds) && ahead->nodes == 1
                                        : ahead->gpus <= ticket->gpus && ahead->nodes == 1;
        if (takes_first && count_common(&ticket->wanted, &ahead->wanted) == ticket->wanted.count)
            return true;
    }
    return false;
}
