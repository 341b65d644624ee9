#include "gpufind/source/reading.h"

#include <string.h>

#include "gpufind/source/owners.h"

void reading_start(struct reading *reading, const struct source *const *table, enum host_kind kind,
                   const struct source_call *call, const struct sections *memos)
{
    *reading = (struct reading){.host = host_new()};
    for (size_t i = 0; table[i]; i++) {
        if (table[i]->kind != kind)
            continue;
        struct reading_part *part = APPEND(reading->parts, reading->count);
        *part = (struct reading_part){.source = table[i], .call = *call};
        part->call.memo = xstrdup(sections_find(memos, table[i]->name));
        table[i]->add_script(&part->call);
        reading->output_limit += table[i]->output_limit;
    }
}

static size_t count_scripts(const struct reading *reading)
{
    size_t count = 0;
    for (size_t i = 0; i < reading->count; i++)
        count += reading->parts[i].call.script.length > 0;
    return count;
}

bool reading_has_next_script(const struct reading *reading)
{
    return count_scripts(reading) > 0;
}

char *reading_next_script(struct reading *reading)
{
    size_t left = count_scripts(reading);
    struct buffer script = {0};
    bool has_owners = false;
    for (size_t i = 0; i < reading->count; i++) {
        struct reading_part *part = &reading->parts[i];
        part->asked = part->call.script.length > 0;
        if (!part->asked)
            continue;
        buffer_format(&script, "section '" SECTIONS_PART_PREFIX "%s'\n", part->source->name);
        if (part->source->shows_owners && !has_owners) {
            owners_add_function(&script, part->call.settings);
            has_owners = true;
        }
        /* Nothing follows the last part, so it is spared the cost of a subshell. */
        bool isolated = --left > 0 && !part->source->shares_shell;
        buffer_add(&script, isolated ? "(\n" : "");
        buffer_add(&script, part->call.script.data);
        buffer_add(&script, isolated ? ")\n" : "");
        buffer_clear(&part->call.script);
    }
    return script.data;
}

static void parse_part(struct reading *reading, struct reading_part *part,
                       const struct sections *output)
{
    if (part->source->program) {
        host_free(part->result);
        part->result = host_new();
    }
    struct sections own = sections_of_part(output, part->source->name);
    part->source->read(&part->call, &own, part->result ? part->result : reading->host);
    sections_free_view(&own);
}

/* Whether the script got past the part at `position`, and began a later one. */
static bool has_later_part(const struct reading *reading, size_t position,
                           const struct sections *output)
{
    for (size_t i = position + 1; i < reading->count; i++)
        if (sections_have_part(output, reading->parts[i].source->name))
            return true;
    return false;
}

void reading_parse(struct reading *reading, const struct sections *output, bool whole)
{
    for (size_t i = 0; i < reading->count; i++)
        if (reading->parts[i].asked && (whole || has_later_part(reading, i, output)))
            parse_part(reading, &reading->parts[i], output);
}

static void move_unless_set(char **to, char **from)
{
    if (*to)
        return;
    *to = *from;
    *from = NULL;
}

/* Moves what a GPU source found into the host. */
static void merge(struct host *host, struct host *result, const char *vendor)
{
    struct machine *found = &result->machine;
    for (size_t i = 0; i < found->gpu_count; i++) {
        found->gpus[i].vendor = xstrdup(vendor);
        *APPEND(host->machine.gpus, host->machine.gpu_count) = found->gpus[i];
    }
    found->gpu_count = 0;
    move_unless_set(&host->machine.resources.driver_version, &found->resources.driver_version);
    move_unless_set(&host->machine.resources.cuda_version, &found->resources.cuda_version);
    host->machine.lost_gpu = host->machine.lost_gpu || found->lost_gpu;
    host->machine.unsafe_indices = host->machine.unsafe_indices || found->unsafe_indices;
    if (result->cluster)
        host->cluster = result->cluster;
    result->cluster = NULL;
    strings_extend(&host->warnings, &result->warnings);
    host->status = HOST_OK;
}

static bool has_gpus(const struct reading_part *part)
{
    return part->result && host_was_read(part->result);
}

/* Whether the host has GPUs for the part's source, be they readable or not. */
static bool is_present(const struct reading_part *part)
{
    return part->source->program && !part->call.absent;
}

static size_t count_present(const struct reading *reading)
{
    size_t count = 0;
    for (size_t i = 0; i < reading->count; i++)
        count += is_present(&reading->parts[i]);
    return count;
}

const char *reading_program(const struct reading *reading)
{
    const char *program = NULL;
    for (size_t i = reading->count; i-- > 0;) {
        const struct reading_part *part = &reading->parts[i];
        if (is_present(part) && !has_gpus(part))
            return part->source->program;
        if (is_present(part))
            program = program ? "drivers" : part->source->program;
    }
    return program;
}

bool reading_has_timeout(const struct reading *reading)
{
    for (size_t i = 0; i < reading->count; i++)
        if (reading->parts[i].result && reading->parts[i].result->status == HOST_TIMEOUT)
            return true;
    return false;
}

static const char *title_of(const struct source *source)
{
    enum vendor vendor = vendor_of_name(source->name);
    return vendor == VENDOR_UNKNOWN ? source->name : vendor_title(vendor);
}

static void take_failure(struct host *host, const struct host *failure)
{
    if (failure->advice)
        host->advice = failure->advice;
    if (failure->error) {
        host->status = failure->status;
        alloc_replace(&host->error, xstrdup(failure->error));
    }
}

/* A source that found nothing to read has less to tell than one that met a real fault. */
static void report_failure(struct reading *reading, const struct reading_part *part,
                           const struct host *failure)
{
    struct host *host = reading->host;
    if (part->call.absent) {
        if (count_present(reading) == 0)
            take_failure(host, failure);
    } else if (host_was_read(host)) {
        host_warn(host, "its %s GPUs were not read: %s", title_of(part->source), failure->error);
        host->advice = failure->advice;
    } else if (!host->error) {
        take_failure(host, failure);
    }
}

struct host *reading_finish(struct reading *reading, const struct host *failure,
                            struct sections *memos)
{
    struct host *host = reading->host;
    for (size_t i = reading->count; i-- > 0;)
        if (has_gpus(&reading->parts[i]))
            merge(host, reading->parts[i].result, reading->parts[i].source->name);
    for (size_t i = 0; i < host->machine.gpu_count; i++)
        host->machine.gpus[i].mixed_host = count_present(reading) > 1;
    sections_free(memos);
    for (size_t i = reading->count; i-- > 0;) {
        struct reading_part *part = &reading->parts[i];
        if (part->source->program && !has_gpus(part))
            report_failure(reading, part, part->result ? part->result : failure);
        if (part->call.memo)
            sections_add(memos, part->source->name, part->call.memo, strlen(part->call.memo));
        free(part->call.memo);
        buffer_clear(&part->call.script);
        host_free(part->result);
    }
    free(reading->parts);
    *reading = (struct reading){0};
    return host;
}
