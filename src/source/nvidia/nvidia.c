#include "gpufind/source/nvidia/nvidia.h"

#include <string.h>

#include "gpufind/base/text.h"
#include "gpufind/source/nvidia/idle_rule.h"
#include "gpufind/source/nvidia/indices.h"
#include "gpufind/source/nvidia/output.h"
#include "gpufind/source/nvidia/query.h"

extern const char embedded_nvidia_find_sh[];
extern const char embedded_nvidia_fields_sh[];
extern const char embedded_nvidia_table_sh[];
extern const char embedded_nvidia_query_sh[];

/* What a kept connection remembers. As text, it has a line each for the first two members. */
struct memo {
    char *driver_version;
    char *fields; /* those that the driver takes */
    char *gpus;   /* the answer to the query, if that stays true; otherwise empty */
};

static char *take_line(const char **text)
{
    size_t length = strcspn(*text, "\n");
    char *line = xstrndup(*text, length);
    *text += length + ((*text)[length] == '\n');
    return line;
}

static struct memo memo_read(const char *text)
{
    text = text_or(text, "");
    struct memo memo = {.driver_version = take_line(&text)};
    memo.fields = take_line(&text);
    memo.gpus = xstrdup(text);
    return memo;
}

static void memo_free(struct memo *memo)
{
    free(memo->driver_version);
    free(memo->fields);
    free(memo->gpus);
}

/* Indices keep their UUIDs until the driver is reloaded, a GPU is lost or MIG is rearranged. */
static bool query_stays_true(const struct host *host, const char *gpus)
{
    const struct machine *machine = &host->machine;
    bool stays = !machine->lost_gpu && nvidia_query_is_lasting(gpus, machine->gpu_count);
    for (size_t i = 0; i < machine->gpu_count; i++)
        stays = stays && !machine->gpus[i].mig && !machine->gpus[i].faulty;
    return stays;
}

/* The next memo, or NULL. A failure may be a change of driver, so it leaves none. */
static char *memo_write(const struct memo *old, const struct sections *output,
                        const struct host *host, enum nvidia_need need)
{
    const char *version = text_or(host->machine.resources.driver_version, "");
    if (!host_was_read(host) || (*old->fields && !text_equal(old->driver_version, version)))
        return NULL;
    const char *fields = text_or(sections_find(output, "fields"), old->fields);
    const char *gpus = text_or(nvidia_query_answer(output), old->gpus);
    bool keep = need == NVIDIA_NEEDS_NOTHING && query_stays_true(host, gpus);
    return xformat("%s\n%.*s\n%s", version, (int)strcspn(fields, "\r\n"), fields, keep ? gpus : "");
}

static void add_functions(struct source_call *call)
{
    buffer_add(&call->script, embedded_nvidia_find_sh);
    buffer_add(&call->script, embedded_nvidia_fields_sh);
    buffer_add(&call->script, embedded_nvidia_query_sh);
}

static void add_script(struct source_call *call)
{
    const char *root = text_or(call->settings->system_root, "");
    struct memo memo = memo_read(call->memo);
    add_functions(call);
    buffer_add(&call->script, embedded_nvidia_table_sh);
    buffer_add_call(&call->script, "show_mps", root, NULL);
    buffer_add_call(&call->script, "with_nvidia_smi", text_or(call->settings->nvidia_smi, ""),
                    "read_host", root, memo.fields, *memo.gpus ? "" : "yes",
                    call->was_stuck ? "yes" : "", NULL);
    memo_free(&memo);
}

static void add_query_script(struct source_call *call, enum nvidia_need need)
{
    add_functions(call);
    buffer_add_call(&call->script, "with_nvidia_smi", text_or(call->settings->nvidia_smi, ""),
                    "read_queries", text_or(call->settings->system_root, ""),
                    need == NVIDIA_NEEDS_ALL ? "yes" : "", NULL);
}

static void read_output(struct source_call *call, const struct sections *output, struct host *host)
{
    struct memo memo = memo_read(call->memo);
    enum nvidia_need need = nvidia_read(output, memo.gpus, host);
    if (need != NVIDIA_NEEDS_NOTHING)
        add_query_script(call, need);
    if (host->status == HOST_TIMEOUT)
        host->advice = nvidia_source.timeout_advice;
    nvidia_indices_read(output, &host->machine);
    call->absent = nvidia_is_missing(output);
    alloc_replace(&call->memo, memo_write(&memo, output, host, need));
    memo_free(&memo);
}

static void add_cache_key(const struct settings *settings, struct buffer *key)
{
    buffer_format(key, "nvidia-smi\n%s\n", text_or(settings->nvidia_smi, ""));
}

static void add_variables(const struct place *place, enum device_ids form,
                          struct strings *variables)
{
    /* HIP would take an index for one of its own, so beside AMD GPUs it has to be asked for. */
    bool wants_indices = form == DEVICE_IDS_INDEX ||
                         (form == DEVICE_IDS_UNSET && !place->devices[0].gpu->mixed_host);
    char *devices = wants_indices && nvidia_indices_are_cudas(&place->host->machine)
                        ? place_indices(place)
                        : place_uuids(place);
    strings_add(variables, "CUDA_DEVICE_ORDER=PCI_BUS_ID");
    strings_adopt(variables, xformat("CUDA_VISIBLE_DEVICES=%s", devices));
    /* HIP falls back on CUDA_VISIBLE_DEVICES, where NVIDIA's UUIDs match none of its GPUs. */
    if (place->devices[0].gpu->mixed_host)
        strings_add(variables, strspn(devices, TEXT_DIGITS) > 0 ? "HIP_VISIBLE_DEVICES=-1"
                                                                : "HIP_VISIBLE_DEVICES");
    free(devices);
    char *uuids = place_uuids(place);
    strings_adopt(variables, xformat("NVIDIA_VISIBLE_DEVICES=%s", uuids));
    free(uuids);
}

const struct source nvidia_source = {
    .name = "nvidia",
    .kind = HOST_KIND_MACHINE,
    .output_limit = 1 << 20,
    .shows_owners = true,
    .add_script = add_script,
    .read = read_output,
    .add_cache_key = add_cache_key,
    .program = "nvidia-smi",
    .timeout_advice = "raise --timeout, or have its admin run: nvidia-smi -pm 1",
    .add_variables = add_variables,
    .can_judge_alone = nvidia_can_judge_alone,
    .add_idle_rule = nvidia_add_idle_rule,
};
