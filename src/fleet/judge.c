#include "gpufind/fleet/judge.h"

#include "gpufind/base/text.h"
#include "gpufind/fleet/cluster_judge.h"

static bool is_known_desktop(const struct process *process)
{
    static struct pattern names = {
        .source =
            "(^|[/"
            "\\\\])(X|Xorg|Xwayland|Xvnc|gnome-shell|gnome-remote-desktop-daemon|mutter[-\\w]*|"
            "kwin(_x11|_wayland)?|plasmashell|plasma-keyboard|xwaylandvideobridge|ksmserver|"
            "cinnamon|"
            "compiz|xfwm4|marco|picom|sway|Hyprland|cosmic-comp|sddm-greeter(-qt6)?|"
            "xdg-desktop-portal[-\\w]*|dwm\\.exe|explorer\\.exe)( |$)"};
    return text_has(process->type, "G") && pattern_match(&names, process->name, NULL);
}

void judge_desktop(struct host *host, const struct regex *ignore)
{
    for (size_t i = 0; i < host->machine.gpu_count; i++) {
        for (size_t j = 0; j < host->machine.gpus[i].process_count; j++) {
            struct process *process = &host->machine.gpus[i].processes[j];
            process->desktop =
                ignore ? regex_matches(ignore, process->name) : is_known_desktop(process);
        }
    }
}

void judge_mine(struct host *host, const struct strings *users)
{
    for (size_t i = 0; i < host->machine.gpu_count; i++) {
        for (size_t j = 0; j < host->machine.gpus[i].process_count; j++) {
            struct process *process = &host->machine.gpus[i].processes[j];
            process->mine = users->count > 0 ? strings_contain(users, process->user)
                                             : text_equal(process->user, host->login);
        }
    }
}

bool judge_host_usable(const struct host *host)
{
    return host->status == HOST_OK || (host->status == HOST_DEGRADED && host->rules.allow_degraded);
}

bool judge_has_work(const struct gpu *gpu, const struct mig_device *instance)
{
    for (size_t i = 0; i < gpu->process_count; i++) {
        const struct process *process = &gpu->processes[i];
        bool elsewhere = instance && process->gi != UNKNOWN && process->gi != instance->gi;
        if (process_computes(process) && !process->desktop && !elsewhere)
            return true;
    }
    return gpu->processes_unlisted;
}

bool judge_is_taken_exclusively(const struct gpu *gpu)
{
    if (gpu->compute_mode != COMPUTE_EXCLUSIVE)
        return false;
    for (size_t i = 0; i < gpu->process_count; i++)
        if (process_computes(&gpu->processes[i]))
            return true;
    return gpu->processes_unlisted;
}

/* Used memory without the desktop's, or UNKNOWN. */
static long memory_at_work(const struct gpu *gpu)
{
    long listed = gpu->processes_unlisted || gpu->utilization_percent == UNKNOWN ? UNKNOWN : 0;
    long desktop = 0;
    for (size_t i = 0; i < gpu->process_count; i++) {
        listed = figure_sum(listed, gpu->processes[i].memory_mib);
        if (gpu->processes[i].desktop)
            desktop += MAX(gpu->processes[i].memory_mib, 0);
    }
    long used = gpu->memory_used_mib != UNKNOWN ? gpu->memory_used_mib : listed;
    return memory_left(desktop, used);
}

static enum gpu_state state_by_use(const struct host *host, long used_mib, bool otherwise_busy)
{
    if (used_mib == UNKNOWN)
        return GPU_UNKNOWN;
    if (used_mib >= host->rules.memory_threshold_mib || otherwise_busy)
        return GPU_BUSY;
    return judge_host_usable(host) ? GPU_FREE : GPU_UNAVAILABLE;
}

static enum gpu_state gpu_state(const struct host *host, const struct gpu *gpu)
{
    if (gpu->faulty)
        return GPU_ERROR;
    if (gpu->compute_mode == COMPUTE_PROHIBITED)
        return GPU_UNAVAILABLE;
    if (gpu->mig)
        return GPU_MIG;
    bool working = gpu->utilization_percent >= host->rules.utilization_threshold_percent;
    return state_by_use(host, memory_at_work(gpu), working || judge_is_taken_exclusively(gpu));
}

static void judge_gpu(const struct host *host, struct gpu *gpu)
{
    const struct claim *claim = host_claim_on(host, gpu, NULL);
    alloc_replace(&gpu->claimed_by, claim ? xstrdup(claim->user) : NULL);
    gpu->state = gpu_state(host, gpu);
    if (gpu->state == GPU_FREE && claim)
        gpu->state = GPU_CLAIMED;
    for (size_t i = 0; i < gpu->mig_count; i++) {
        struct mig_device *instance = &gpu->mig_devices[i];
        bool taken = gpu->compute_mode == COMPUTE_EXCLUSIVE && judge_has_work(gpu, instance);
        instance->state = gpu->state == GPU_MIG
                              ? state_by_use(host, instance->memory_used_mib, taken)
                              : gpu->state;
        if (instance->state == GPU_FREE && host_claim_on(host, gpu, instance))
            instance->state = GPU_CLAIMED;
    }
}

void judge_totals(struct host *host)
{
    host->free_gpus = host->free_memory_mib = host->user_memory_mib = 0;
    for (size_t i = 0; host->cluster && i < host->cluster->node_count; i++)
        host->free_gpus += node_free_gpus(&host->cluster->nodes[i]);
    if (host->free_gpus > 0)
        host->free_memory_mib = UNKNOWN; /* Slurm does not report GPU memory */
    for (size_t i = 0; host_was_read(host) && i < host->machine.gpu_count; i++) {
        const struct gpu *gpu = &host->machine.gpus[i];
        if (gpu->state == GPU_FREE) {
            host->free_gpus++;
            host->free_memory_mib = figure_sum(
                host->free_memory_mib, memory_left(gpu->memory_used_mib, gpu->memory_total_mib));
        }
        for (size_t j = 0; j < gpu->process_count; j++)
            if (gpu->processes[j].mine)
                host->user_memory_mib =
                    figure_sum(host->user_memory_mib, gpu->processes[j].memory_mib);
    }
}

void judge_host(struct host *host)
{
    if (host_was_read(host)) {
        bool broken = host->machine.lost_gpu;
        for (size_t i = 0; i < host->machine.gpu_count; i++)
            broken = broken || host->machine.gpus[i].faulty;
        host->status = broken ? HOST_DEGRADED : HOST_OK;
    }
    for (size_t i = 0; i < host->machine.gpu_count; i++)
        judge_gpu(host, &host->machine.gpus[i]);
    if (host->cluster)
        cluster_judge(host->cluster, host->name, host->login);
    judge_totals(host);
}
