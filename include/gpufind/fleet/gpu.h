/* One GPU, with its processes and MIG instances. Every figure may be UNKNOWN. */
#ifndef GPUFIND_FLEET_GPU_H
#define GPUFIND_FLEET_GPU_H

#include "gpufind/base/record.h"

enum gpu_state {
    GPU_UNKNOWN,
    GPU_ERROR,
    GPU_UNAVAILABLE,
    GPU_MIG,
    GPU_BUSY,
    GPU_CLAIMED,
    GPU_FREE
};
enum compute_mode { COMPUTE_DEFAULT, COMPUTE_EXCLUSIVE, COMPUTE_PROHIBITED };

/* Each list ends with NULL. */
extern const char *const gpu_state_names[];
extern const char *const compute_mode_names[];

struct process {
    long pid;
    char *type; /* C, G, C+G, M+C and so on; NULL on the oldest drivers */
    char *user; /* NULL where the owner is hidden */
    char *name;
    long memory_mib;
    long age_seconds;
    long gi, ci;  /* the MIG instance that the process runs in */
    bool desktop; /* the process matches the `ignore` key */
    bool mine;
};

struct mig_device {
    long index, gi, ci;
    char *uuid;
    char *profile;
    long memory_used_mib, memory_total_mib;
    enum gpu_state state;
};

struct gpu {
    long index;
    char *uuid;
    char *name;
    char *vendor; /* the name of the source that read the GPU; NULL on a Slurm node */
    long memory_used_mib, memory_total_mib;
    long utilization_percent;
    long temperature_celsius;
    long power_watts, power_limit_watts;
    enum compute_mode compute_mode;
    bool faulty;
    bool mig;
    bool processes_unlisted; /* the driver cannot or did not say what runs on the GPU */
    struct process *processes;
    size_t process_count;
    struct mig_device *mig_devices;
    size_t mig_count;
    enum gpu_state state;
    char *reason; /* why the GPU is not free, in plain words; NULL if it is */
    char *claimed_by;
};

extern const struct schema gpu_schema;

/* A new GPU or process has every figure UNKNOWN. */
struct gpu gpu_new(long index);
struct process *gpu_add_process(struct gpu *gpu, long pid);
bool process_computes(const struct process *process);
/* Total less used, or UNKNOWN. */
long memory_left(long used_mib, long total_mib);
/* A sum that is UNKNOWN if either part is. */
long figure_sum(long a, long b);

#endif
