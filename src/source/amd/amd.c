#include "gpufind/source/amd/amd.h"

#include "gpufind/base/regex.h"
#include "gpufind/base/text.h"
#include "gpufind/source/amd/idle_rule.h"
#include "gpufind/source/amd/output.h"

extern const char embedded_amd_read_sh[];

enum { EXIT_TIMED_OUT = 124, EXIT_TERMINATED = 143 /* how BusyBox's timeout ends */ };

/* The part gives up early, so that a hanging amdgpu leaves time for nvidia-smi. */
static double time_limit(const struct settings *settings)
{
    return MAX(settings->timeout / 2, 0.1);
}

/* `memo` has the process id of an earlier reader that hung, if there was one. */
static void add_script(struct source_call *call)
{
    long tenths = (long)(time_limit(call->settings) * 10);
    struct label seconds = tenths % 10 ? units_label("%ld.%ld", tenths / 10, tenths % 10)
                                       : units_number(tenths / 10, "");
    buffer_add(&call->script, embedded_amd_read_sh);
    buffer_add_call(&call->script, "read_amd", text_or(call->settings->system_root, ""),
                    seconds.text, text_or(call->memo, ""), NULL);
}

static void fail_for_hang(struct source_call *call, const struct sections *output,
                          struct host *host)
{
    static struct pattern reader = {.source = "^self/stat:(\\d{1,9}) "};
    call->memo = pattern_capture(&reader, sections_find(output, "reader"));
    host_fail(host, HOST_TIMEOUT, "amdgpu gave no answer in %s",
              units_time(time_limit(call->settings)).text);
    host->advice = amd_source.timeout_advice;
}

/* What is said here is shown only if the host has no nvidia-smi either. */
static void explain_absence(const struct sections *output, size_t integrated, struct host *host)
{
    if (integrated > 0) {
        host->advice = "its AMD GPU is integrated, and those are never offered; have its admin "
                       "install the driver of any other GPU, or take it off the list";
    } else if (sections_find(output, "no-kfd") || sections_find(output, "nodes")) {
        host_fail(host, HOST_NO_DRIVER, "amdgpu %s, and nvidia-smi was not found",
                  sections_find(output, "nodes") ? "shows no GPU" : "has no KFD for computing");
        host->advice = "have its admin check that the kernel has CONFIG_HSA_AMD, that ROCm "
                       "supports the card, and that no cgroup hides it from you";
    }
}

static void read_output(struct source_call *call, const struct sections *output, struct host *host)
{
    if (sections_find(output, "stuck")) {
        host_fail(host, HOST_TIMEOUT,
                  "an earlier reading is stuck in amdgpu; the host may need a reboot");
        host->advice = amd_source.timeout_advice;
        return;
    }
    alloc_replace(&call->memo, NULL);
    long status = sections_number(output, "status");
    if (status == EXIT_TIMED_OUT || status == EXIT_TERMINATED) {
        fail_for_hang(call, output, host);
    } else if (status > 0) {
        host_fail(host, HOST_ERROR, "reading amdgpu's files failed with status %ld", status);
        host->advice = "have its admin install coreutils, for timeout and cat";
    } else {
        size_t integrated = status == 0 ? amd_read(output, host) : 0;
        call->absent = !host_was_read(host);
        if (call->absent)
            explain_absence(output, integrated, host);
    }
}

/*
 * HIP's indices count what ROCR_VISIBLE_DEVICES leaves, so that must be unset. Ray and vLLM refuse
 * to start if the other two differ, unless one is empty, which hides every GPU from CUDA.
 */
static void add_variables(const struct place *place, enum device_ids form,
                          struct strings *variables)
{
    (void)form; /* HIP_VISIBLE_DEVICES takes only indices on every ROCm */
    struct buffer indices = {0};
    for (size_t i = 0; i < place->count; i++)
        buffer_item(&indices, ",", "%ld", place->devices[i].gpu->index);
    strings_add(variables, "ROCR_VISIBLE_DEVICES");
    strings_adopt(variables, xformat("HIP_VISIBLE_DEVICES=%s", buffer_text(&indices)));
    strings_adopt(variables,
                  xformat("CUDA_VISIBLE_DEVICES=%s",
                          place->devices[0].gpu->mixed_host ? "" : buffer_text(&indices)));
    buffer_clear(&indices);
}

const struct source amd_source = {
    .name = "amd",
    .kind = HOST_KIND_MACHINE,
    .output_limit = 512 << 10,
    .shares_shell = true,
    .shows_owners = true,
    .add_script = add_script,
    .read = read_output,
    .program = "amdgpu",
    .timeout_advice = "raise --timeout, or have its admin look for amdgpu errors in dmesg",
    .add_variables = add_variables,
    .can_judge_alone = amd_can_judge_alone,
    .add_idle_rule = amd_add_idle_rule,
};
