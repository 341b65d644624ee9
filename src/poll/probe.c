#include "gpufind/poll/probe.h"

#include <string.h>

#include "gpufind/base/clock.h"
#include "gpufind/base/text.h"
#include "gpufind/fleet/judge.h"
#include "gpufind/source/claims/claims.h"
#include "gpufind/source/nvidia/nvidia.h"
#include "gpufind/source/slurm/slurm.h"

void probe_judge(struct host *host, const struct target *target)
{
    const struct settings *settings = &target->group->settings;
    alloc_replace(&host->name, xstrdup(target->name));
    alloc_replace(&host->group,
                  xstrdup(text_or(target->group->name, priority_names[settings->priority])));
    host->priority = settings->priority;
    host->source = destination_is_local(&target->destination) ? SOURCE_LOCAL : SOURCE_SSH;
    if (target->group->is_cluster)
        host->source = SOURCE_SLURM;
    host->rules = settings->rules;
    host->expires = host->updated > 0 ? host->updated + settings->min_interval +
                                            (double)host->rules.expire_seconds
                                      : 0;
    host->judged = clock_wall();
    judge_desktop(host, settings->ignore);
    judge_mine(host, &settings->users);
    judge_host(host);
}

const char *probe_program(const struct target *target)
{
    return target->group->is_cluster ? "scontrol" : "nvidia-smi";
}

struct host *probe_unread(const struct target *target, const struct trace *trace)
{
    static const enum host_status statuses[] = {
        [FAULT_NONE] = HOST_ERROR,
        [FAULT_TIMEOUT] = HOST_TIMEOUT,
        [FAULT_UNREACHABLE] = HOST_UNREACHABLE,
        [FAULT_HOST_KEY] = HOST_KEY,
        [FAULT_AUTH] = HOST_AUTH,
        [FAULT_LOCKED_KEY] = HOST_AUTH,
        [FAULT_UNSUPPORTED] = HOST_ERROR,
        [FAULT_CANCELLED] = HOST_ERROR,
        [FAULT_OTHER] = HOST_ERROR,
    };
    struct host *host = host_new();
    if (trace && trace->fault == FAULT_TIMEOUT && trace->step == STEP_COMMAND)
        host_fail(host, HOST_TIMEOUT, "%s gave no answer in %s", probe_program(target),
                  units_time(target->group->settings.timeout).text);
    else if (trace)
        host_fail(host, statuses[trace->fault], "%s", trace->error.text);
    probe_judge(host, target);
    return host;
}

static bool run(struct connection *connection, struct buffer *script, size_t limit,
                struct sections *output, struct attempt *attempt)
{
    bool ran = link_run(connection->link, buffer_text(script), limit, output, attempt);
    buffer_clear(script);
    return ran;
}

/* Indices keep their UUIDs until the driver is reloaded, a GPU is lost or MIG is rearranged. */
static bool list_holds(const struct host *host, const char *list)
{
    size_t listed = 0;
    for (const char *at = list; at && (at = strstr(at, "(UUID: GPU-")); at++)
        listed++;
    bool holds = host_was_read(host) && !host->lost_gpu && listed == host->gpu_count;
    for (size_t i = 0; i < host->gpu_count; i++)
        holds = holds && !host->gpus[i].mig && !host->gpus[i].faulty;
    return holds;
}

static struct host *read_nvidia(struct connection *connection, struct sections *output,
                                struct attempt *attempt)
{
    bool has_list = connection->gpu_list && link_is_open(connection->link);
    struct nvidia_options options = {
        .program = connection->target->group->settings.nvidia_smi,
        .want_list = !has_list,
        .was_stuck = connection->was_stuck,
    };
    struct buffer script = {0};
    claims_add_list_script(&script, connection->target->group->settings.claim_folder);
    nvidia_add_table_script(&script, &options);
    if (!run(connection, &script, NVIDIA_OUTPUT_LIMIT, output, attempt))
        return NULL;
    if (has_list)
        sections_add(output, "list", connection->gpu_list, strlen(connection->gpu_list));
    struct host *host = host_new();
    double began = clock_now();
    enum nvidia_need need = nvidia_read(output, host);
    connection->parse_seconds = clock_now() - began;
    if (need != NVIDIA_NEEDS_NOTHING && link_is_open(connection->link)) {
        nvidia_add_query_script(&script, &options, need);
        run(connection, &script, NVIDIA_OUTPUT_LIMIT, output, attempt);
        attempt_clear_fault(attempt);
        host_free(host);
        host = host_new();
        nvidia_read(output, host);
    }
    claims_read(output, clock_wall(), host);
    const char *list = sections_find(output, "list");
    alloc_replace(&connection->gpu_list, list_holds(host, list) ? xstrdup(list) : NULL);
    return host;
}

static struct host *read_slurm(struct connection *connection, struct sections *output,
                               struct attempt *attempt)
{
    struct token stamp = text_random();
    struct slurm_options options = {.stamp = stamp.text,
                                    .partitions = &connection->target->group->settings.partitions};
    struct buffer script = {0};
    slurm_add_script(&script, &options);
    if (!run(connection, &script, SLURM_OUTPUT_LIMIT, output, attempt))
        return NULL;
    attempt_extend(attempt); /* the last byte is in, perhaps at the deadline itself */
    struct host *host = host_new();
    double began = clock_now();
    options.login = link_facts(connection->link)->login;
    slurm_read(output, &options, host);
    connection->parse_seconds = clock_now() - began;
    return host;
}

struct host *probe_read(struct connection *connection, struct sections *output,
                        struct attempt *attempt)
{
    struct host *host = (connection->target->group->is_cluster ? read_slurm : read_nvidia)(
        connection, output, attempt);
    if (!host)
        host = probe_unread(connection->target, &attempt->trace);
    if (attempt->trace.step == STEP_COMMAND)
        connection->was_stuck = host->status == HOST_TIMEOUT;
    const struct link_facts *facts = link_facts(connection->link);
    host->address = xstrdup(facts->address);
    host->login = xstrdup(facts->login);
    host->updated = host_was_read(host) ? clock_wall() : 0;
    probe_judge(host, connection->target);
    return host;
}

char *probe_identity(const struct connection *connection)
{
    const struct settings *settings = &connection->target->group->settings;
    char *partitions = strings_join(&settings->partitions, ",");
    char *identity = xformat("%s\n%s\n%s\n%s\n%s", link_facts(connection->link)->endpoint,
                             settings->claim_folder, probe_program(connection->target),
                             text_or(settings->nvidia_smi, ""), partitions);
    free(partitions);
    return identity;
}
