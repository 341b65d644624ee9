#include "gpufind/source/amd/processes.h"

#include "gpufind/base/lookup.h"
#include "gpufind/base/regex.h"
#include "gpufind/base/strings.h"
#include "gpufind/base/utf8.h"

/* A process has a line for its memory, and one for each of its queues. */
static struct process *find_or_add(struct gpu *gpu, long gpu_id, long pid, struct lookup *known)
{
    struct label key = units_label("%ld %ld", gpu_id, pid);
    size_t position = 0;
    if (lookup_find(known, key.text, &position))
        return &gpu->processes[position];
    lookup_add(known, key.text, gpu->process_count);
    struct process *process = gpu_add_process(gpu, pid);
    process->type = xstrdup("C");
    process->memory_mib = 0;
    return process;
}

static void read_use(const char *line, const struct amd_nodes *nodes, struct gpu *gpus,
                     struct lookup *known)
{
    static struct pattern use = {
        .source = "^(\\d{1,9})/(?|vram_(\\d{1,10}):(\\d+)|queues/\\d+/gpuid:(\\d{1,10}))$"};
    enum { MAX_DIGITS = 15 };
    struct match match;
    if (!pattern_match(&use, line, &match))
        return;
    long gpu_id = match_number(&match, 2);
    size_t i = 0;
    while (i < nodes->count && nodes->items[i].gpu_id != gpu_id)
        i++;
    if (i == nodes->count)
        return;
    struct process *process = find_or_add(&gpus[i], gpu_id, match_number(&match, 1), known);
    if (match.start[3])
        process->memory_mib =
            match.length[3] <= MAX_DIGITS ? strtol(match.start[3], NULL, 10) / (1 << 20) : UNKNOWN;
}

static void name_processes(const struct strings *lines, struct gpu *gpus, size_t count)
{
    static struct pattern command = {.source = "^(\\d{1,9})/comm:()"};
    struct lookup by_pid = {0};
    struct match match;
    for (size_t i = 0; i < lines->count; i++)
        if (pattern_match(&command, lines->items[i], &match))
            lookup_add(&by_pid, units_number(match_number(&match, 1), "").text, i);
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < gpus[i].process_count; j++) {
            struct process *process = &gpus[i].processes[j];
            size_t line = 0;
            bool named = lookup_find(&by_pid, units_number(process->pid, "").text, &line) &&
                         pattern_match(&command, lines->items[line], &match);
            process->name = utf8_clean(named ? match.start[2] : "?");
        }
    }
    lookup_free(&by_pid);
}

void amd_processes_read(const char *text, const struct amd_nodes *nodes, struct gpu *gpus)
{
    struct strings lines = {0};
    struct lookup known = {0};
    strings_split(&lines, text, "\r\n");
    for (size_t i = 0; i < lines.count; i++)
        read_use(lines.items[i], nodes, gpus, &known);
    name_processes(&lines, gpus, nodes->count);
    lookup_free(&known);
    strings_free(&lines);
}
