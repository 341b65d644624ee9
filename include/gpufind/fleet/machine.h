/* A computer whose GPUs gpufind reads and claims itself. A zeroed machine has none. */
#ifndef GPUFIND_FLEET_MACHINE_H
#define GPUFIND_FLEET_MACHINE_H

#include "gpufind/fleet/claim.h"

struct machine {
    struct gpu *gpus;
    size_t gpu_count;
    bool lost_gpu;        /* the driver has lost a GPU, which is therefore not among `gpus` */
    struct claim *claims; /* those that have not ended, bookings included */
    size_t claim_count;
    char *account; /* the machine's own name for the account that read it; may be NULL */
};

struct gpu *machine_add_gpu(struct machine *machine, long index);
/* Both return NULL if there is no such GPU or claim. */
struct gpu *machine_find_gpu(const struct machine *machine, long index);
const struct claim *machine_find_claim(const struct machine *machine, const char *file);
void machine_drop_gpu(struct machine *machine, long index);
void machine_drop_gpus(struct machine *machine);
void machine_drop_claims(struct machine *machine);
/* Drops the claims on other machines' GPUs, since several machines may share one claim-dir. */
void machine_drop_foreign_claims(struct machine *machine);

#endif
