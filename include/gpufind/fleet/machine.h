/* A computer whose GPUs gpufind reads and claims itself. */
#ifndef GPUFIND_FLEET_MACHINE_H
#define GPUFIND_FLEET_MACHINE_H

#include "gpufind/fleet/claim.h"
#include "gpufind/fleet/resources.h"

struct machine {
    struct gpu *gpus;
    size_t gpu_count;
    bool lost_gpu;        /* the driver has lost a GPU, which is therefore not among `gpus` */
    struct claim *claims; /* those that have not ended, bookings included */
    size_t claim_count;
    char *account; /* the machine's own name for the account that read it; may be NULL */
    struct resources resources;
};

struct gpu *machine_add_gpu(struct machine *machine, long index);
bool machine_mixes_vendors(const struct machine *machine);
/* The GPU as people name it: "3". Beside NVIDIA GPUs, whose indices it repeats, AMD's is "amd3". */
struct label machine_gpu_label(const struct machine *machine, const struct gpu *gpu);
/* Both return NULL if there is no such GPU or claim. */
struct gpu *machine_find_gpu(const struct machine *machine, long index);
const struct claim *machine_find_claim(const struct machine *machine, const char *file);
/* Drops the GPU with the vendor and index of `like`, which belongs to a copy of the machine. */
void machine_drop_gpu(struct machine *machine, const struct gpu *like);
void machine_drop_gpus(struct machine *machine);
void machine_drop_claims(struct machine *machine);
/* Drops the claims on other machines' GPUs, since several machines may share one claim-dir. */
void machine_drop_foreign_claims(struct machine *machine);

#endif
