/* What is known of one machine. Every figure may be UNKNOWN, and every text is sanitised. */
#ifndef GPUFIND_FLEET_HOST_H
#define GPUFIND_FLEET_HOST_H

#include "gpufind/base/strings.h"
#include "gpufind/base/units.h"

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
enum priority { PRIORITY_HIGH, PRIORITY_LOW };
enum host_source { SOURCE_SSH, SOURCE_LOCAL, SOURCE_SLURM };
enum host_status {
    HOST_PENDING,
    HOST_OK,
    HOST_DEGRADED,
    HOST_TIMEOUT,
    HOST_UNREACHABLE,
    HOST_AUTH,
    HOST_KEY,
    HOST_NO_DRIVER,
    HOST_ERROR,
};

/* Each ends with NULL. */
extern const char *const gpu_state_names[];
extern const char *const compute_mode_names[];
extern const char *const priority_names[];
extern const char *const host_source_names[];
extern const char *const host_status_names[];

struct process {
    long pid;
    char *type; /* C, G, C+G, M+C and so on; NULL on the oldest drivers */
    char *user; /* NULL where the owner is hidden */
    char *name;
    long memory_mib;
    long age_seconds;
    long gi, ci;  /* its MIG instance */
    bool desktop; /* it matches `ignore` */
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
    long memory_used_mib, memory_total_mib;
    long utilization_percent;
    long temperature_celsius;
    long power_watts, power_limit_watts;
    enum compute_mode compute_mode;
    bool faulty;
    bool mig;
    bool processes_unlisted; /* the driver cannot or did not say what runs there */
    struct process *processes;
    size_t process_count;
    struct mig_device *mig_devices;
    size_t mig_count;
    enum gpu_state state;
    char *claimed_by;
};

/* The settings that a host is judged by. */
struct rules {
    long memory_threshold_mib;
    long utilization_threshold_percent;
    bool allow_degraded;
    long expire_seconds;                    /* how long old figures are shown */
    long max_claim_gpus, max_claim_seconds; /* no limit unless above zero */
};

#define RULES_DEFAULT                                                                              \
    ((struct rules){.memory_threshold_mib = 1000,                                                  \
                    .utilization_threshold_percent = 10,                                           \
                    .expire_seconds = 60,                                                          \
                    .max_claim_gpus = UNKNOWN,                                                     \
                    .max_claim_seconds = UNKNOWN})

struct host {
    char *name;
    char *group;
    enum priority priority;
    enum host_source source;
    char *address;
    char *login;   /* the account that read it */
    char *account; /* its own name for that account, where it has said so */
    enum host_status status;
    char *error;
    struct strings warnings;
    double updated; /* wall time of the reading */
    double expires; /* from then on it no longer counts */
    bool lost_gpu;
    struct gpu *gpus;
    size_t gpu_count;
    struct claim *claims; /* those that have not ended, bookings included */
    size_t claim_count;
    double judged; /* the wall time that its states are for */
    struct rules rules;
    long free_gpus, free_memory_mib, user_memory_mib;
    struct cluster *cluster;  /* where it stands for a Slurm cluster that was read */
    struct slurm_node *slurm; /* where it is a node of one */
    struct host *last_seen;   /* the last good reading of a host that does not answer now */
};

struct host *host_new(void);
void host_free(struct host *host);
/* True for ok and degraded. */
bool host_was_read(const struct host *host);
/* Whether its status agrees with its figures, as it must in what was read from a file. */
bool host_is_coherent(const struct host *host);
/* A cluster's are its nodes'. */
long host_gpu_total(const struct host *host);
/* Drops whatever was read, so that a failed host never shows part of its GPUs. */
void host_fail(struct host *host, enum host_status status, const char *format, ...) PRINTF_LIKE(3);
void host_warn(struct host *host, const char *format, ...) PRINTF_LIKE(2);

/* New entries have every figure UNKNOWN. */
struct gpu *host_add_gpu(struct host *host, long index);
struct process *gpu_add_process(struct gpu *gpu, long pid);
struct gpu *host_find_gpu(const struct host *host, long index);

bool process_computes(const struct process *process);
/* Total less used, or UNKNOWN. */
long memory_left(long used_mib, long total_mib);
/* A sum that is UNKNOWN where either part is. */
long figure_sum(long a, long b);

#endif
