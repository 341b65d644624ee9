/* GPUs that someone holds without using them. */
#ifndef GPUFIND_FLEET_IDLE_H
#define GPUFIND_FLEET_IDLE_H

#include "gpufind/fleet/host.h"

/* Seconds that a new process or claim may take, to load its data, before it counts as idle. */
enum { IDLE_WARM_UP = 10 * MINUTE };

/*
 * Whether the GPU is known to be under the utilisation threshold, and no process or claim on it is
 * still warming up. A process of unknown age is taken to be old.
 */
bool idle_gpu_is_unused(const struct host *host, const struct gpu *gpu);
/* Whether it is unused, and busy or claimed nonetheless. */
bool idle_gpu_is_held(const struct host *host, const struct gpu *gpu);

#endif
