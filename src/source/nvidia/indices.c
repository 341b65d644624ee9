#include "gpufind/source/nvidia/indices.h"

#include <string.h>

#include "gpufind/base/regex.h"
#include "gpufind/base/text.h"

/* An MPS client's indices count only the GPUs that the control daemon was given. */
static bool runs_mps(const struct gpu *gpu)
{
    for (size_t i = 0; i < gpu->process_count; i++)
        if (text_has(gpu->processes[i].type, "M") || text_has(gpu->processes[i].name, "mps-server"))
            return true;
    return false;
}

/* CUDA leaves out a GPU that it cannot use, and those after it move up. */
static bool may_be_skipped(const struct gpu *gpu)
{
    return gpu->mig || gpu->faulty || gpu->obstacle;
}

/* Both the table and the CSV list the GPUs by index, with bus ids of one width. */
static bool is_in_bus_order(const char *text)
{
    static struct pattern gpu_line = {.source =
                                          "^(?:\\| +\\d+ [^|]*\\| *|\\d+, [^,]*, "
                                          ")([[:xdigit:]]+:[[:xdigit:]]{2}:[[:xdigit:].]{4})[ ,]"};
    struct strings lines = {0};
    strings_split(&lines, text, "\r\n");
    struct label previous = {""};
    bool in_order = true;
    for (size_t i = 0; in_order && i < lines.count && !text_has(lines.items[i], "rocesses:"); i++) {
        struct match match;
        if (!pattern_match(&gpu_line, lines.items[i], &match))
            continue;
        struct label bus = units_label("%.*s", (int)match.length[1], match.start[1]);
        in_order = strcmp(previous.text, bus.text) < 0;
        previous = bus;
    }
    strings_free(&lines);
    return in_order;
}

void nvidia_indices_read(const struct sections *output, struct machine *machine)
{
    machine->unsafe_indices = sections_find(output, "mps") ||
                              !is_in_bus_order(sections_find(output, "table")) ||
                              !is_in_bus_order(sections_find(output, "gpus"));
}

bool nvidia_indices_are_cudas(const struct machine *machine)
{
    long count = 0;
    for (size_t i = 0; i < machine->gpu_count; i++) {
        const struct gpu *gpu = &machine->gpus[i];
        if (gpu_vendor(gpu) == VENDOR_NVIDIA &&
            (gpu->index != count++ || may_be_skipped(gpu) || runs_mps(gpu)))
            return false;
    }
    return !machine->lost_gpu && !machine->unsafe_indices;
}
