/* Tickets and claims on a host with four GPUs, and the line that they make. */
#include "gpufind/fleet/queue.h"
#include "gpufind/source/claims/claims.h"

#include "fuzz.h"

static void check_ticket(const struct host *host, const struct ticket *ticket)
{
    assert(ticket->place >= 1 && ticket->place <= ticket - host->machine.tickets + 1);
    assert((long)(ticket->due.count + ticket->awaited.count) <= ticket->gpus);
    for (size_t i = 0; i < ticket->due.count; i++)
        assert(queue_due_to(host, ticket->due.items[i]) == ticket &&
               strings_contain(&ticket->wanted, ticket->due.items[i]));
    queue_is_behind_another(host, ticket);
    struct asker asker = {ticket->id, ticket->seconds};
    for (size_t i = 0; i < host->machine.claim_count; i++)
        queue_allows(host, &host->machine.claims[i], asker);
    for (size_t i = 0; i < host->machine.gpu_count; i++)
        queue_blocker(host, host->machine.gpus[i].uuid, asker);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const names[] = {"claims"};
    struct sections output = fuzz_sections(data, size, names, COUNT_OF(names));
    struct host *host = host_new();
    host->name = xstrdup("gpu1");
    host->status = HOST_OK;
    host->judged = fuzz_time();
    host->rules.short_seconds = 600;
    for (int i = 0; i < 4; i++) {
        struct gpu *gpu = machine_add_gpu(&host->machine, i);
        gpu->uuid = xformat("GPU-%c", 'a' + i);
        gpu->memory_total_mib = 24000;
        gpu->memory_used_mib = gpu->utilization_percent = 0;
    }
    claims_read(&output, host->judged, host);
    machine_drop_foreign_claims(&host->machine);
    judge_host(host);
    for (size_t i = 0; i < host->machine.ticket_count; i++)
        check_ticket(host, &host->machine.tickets[i]);
    for (size_t i = 0; i < host->machine.gpu_count; i++) {
        const struct gpu *gpu = &host->machine.gpus[i];
        assert(!queue_due_to(host, gpu->uuid) || !host_claim_on(host, gpu, NULL));
    }
    fuzz_use_host(host);
    sections_free(&output);
    return 0;
}
