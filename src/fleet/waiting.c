#include "gpufind/fleet/waiting.h"

#include <string.h>

#include "gpufind/base/lookup.h"
#include "gpufind/base/text.h"
#include "gpufind/fleet/queue.h"

static const struct field public_fields[] = {
    {FIELD("place", FIELD_NUMBER, struct ticket, place)},
    {FIELD("id", FIELD_TEXT, struct ticket, id)},
    {FIELD("user", FIELD_TEXT, struct ticket, user)},
    {FIELD("command", FIELD_TEXT, struct ticket, command)},
    {FIELD("request", FIELD_TEXT, struct ticket, request)},
    {FIELD("note", FIELD_TEXT, struct ticket, note)},
    {FIELD("gpus", FIELD_NUMBER, struct ticket, gpus)},
    {FIELD("nodes", FIELD_NUMBER, struct ticket, nodes)},
    {FIELD("seconds", FIELD_NUMBER, struct ticket, seconds)},
    {FIELD("jobs", FIELD_NUMBER, struct ticket, jobs)},
    {FIELD("held", FIELD_NUMBER, struct ticket, held)},
    {FIELD("since", FIELD_TIME, struct ticket, since)},
};
static const struct schema public_schema = SCHEMA(struct ticket, public_fields);

long waiting_count_held(const struct snapshot *snapshot, const char *user)
{
    long held = 0;
    for (size_t i = 0; i < snapshot->count; i++) {
        const struct host *host = snapshot->hosts[i];
        held += queue_count_claimed(host, user ? user : host_account(host));
        for (size_t j = 0; j < host->machine.gpu_count; j++) {
            const struct gpu *gpu = &host->machine.gpus[j];
            bool uses = false;
            for (size_t k = 0; !gpu->claimed_by && !gpu->mig && k < gpu->process_count; k++)
                uses = uses || (!gpu->processes[k].desktop &&
                                process_belongs_to(&gpu->processes[k], user ? user : host->login));
            held += uses;
        }
    }
    return held;
}

static void list_kept(const struct host *host, const struct ticket *ticket, struct strings *kept)
{
    for (struct device_cursor at = {0};
         ticket->due.count > 0 && machine_next_device(&host->machine, &at);) {
        if (!strings_contain(&ticket->due, at.instance ? at.instance->uuid : at.gpu->uuid))
            continue;
        struct label gpu = machine_gpu_label(&host->machine, at.gpu);
        strings_adopt(kept, at.instance
                                ? xformat("%s:%s.%ld", host->name, gpu.text, at.instance->index)
                                : xformat("%s:%s", host->name, gpu.text));
    }
}

/* Anyone can copy an id, so the owner is part of the key. My own name may differ between hosts. */
static void add_ticket(struct waiting *waiting, struct lookup *positions, const struct host *host,
                       const struct ticket *ticket)
{
    bool mine = text_equal(ticket->user, host_account(host));
    char *key = xformat("%s\n%s", ticket->id, mine ? "" : ticket->user);
    size_t position = waiting->count;
    lookup_find(positions, key, &position);
    if (position >= waiting->count) {
        lookup_add(positions, key, position);
        *APPEND(waiting->requests, waiting->count) =
            (struct waiting_request){.ticket = ticket, .mine = mine};
    }
    free(key);
    struct waiting_request *request = &waiting->requests[position];
    if (ticket->place < request->ticket->place)
        request->ticket = ticket;
    strings_add_once(&request->hosts, host->name);
    list_kept(host, ticket, &request->kept);
}

static int by_place(const void *left, const void *right)
{
    const struct ticket *a = ((const struct waiting_request *)left)->ticket;
    const struct ticket *b = ((const struct waiting_request *)right)->ticket;
    if (a->place != b->place)
        return COMPARE(a->place, b->place);
    return a->since != b->since ? COMPARE(a->since, b->since) : strcmp(a->id, b->id);
}

static int by_name(const void *a, const void *b)
{
    return text_natural_order(*(char *const *)a, *(char *const *)b);
}

struct waiting waiting_collect(const struct snapshot *snapshot)
{
    struct waiting waiting = {0};
    struct lookup positions = {0};
    for (size_t i = 0; i < snapshot->count; i++) {
        const struct host *host = snapshot->hosts[i];
        for (size_t j = 0; host_was_read(host) && j < host->machine.ticket_count; j++)
            add_ticket(&waiting, &positions, host, &host->machine.tickets[j]);
    }
    lookup_free(&positions);
    for (size_t i = 0; i < waiting.count; i++) {
        struct waiting_request *request = &waiting.requests[i];
        /* A stored job's ticket counts only the claims on hosts where its owner has a waiter. */
        long seen = waiting_count_held(snapshot, request->mine ? NULL : request->ticket->user);
        request->held = MAX(request->ticket->held, seen);
        sort_items(request->hosts.items, request->hosts.count, sizeof(char *), by_name);
        sort_items(request->kept.items, request->kept.count, sizeof(char *), by_name);
    }
    sort_items(waiting.requests, waiting.count, sizeof *waiting.requests, by_place);
    return waiting;
}

size_t waiting_count(const struct snapshot *snapshot)
{
    struct waiting waiting = waiting_collect(snapshot);
    size_t count = waiting.count;
    waiting_free(&waiting);
    return count;
}

json_t *waiting_write(const struct snapshot *snapshot)
{
    struct waiting waiting = waiting_collect(snapshot);
    json_t *array = alloc_check(json_array());
    for (size_t i = 0; i < waiting.count; i++) {
        const struct waiting_request *request = &waiting.requests[i];
        json_t *entry = record_write(&public_schema, request->ticket);
        json_object_set_new(entry, "held", json_figure(request->held));
        json_object_set_new(entry, "hosts", json_texts(&request->hosts));
        json_object_set_new(entry, "kept", json_texts(&request->kept));
        json_array_append_new(array, entry);
    }
    waiting_free(&waiting);
    return array;
}

void waiting_add_to(json_t *document, const struct snapshot *snapshot)
{
    json_t *array = waiting_write(snapshot);
    if (json_array_size(array) > 0)
        json_object_set(document, "waiting", array);
    json_decref(array);
}

void waiting_free(struct waiting *waiting)
{
    for (size_t i = 0; i < waiting->count; i++) {
        strings_free(&waiting->requests[i].hosts);
        strings_free(&waiting->requests[i].kept);
    }
    free(waiting->requests);
    *waiting = (struct waiting){0};
}
