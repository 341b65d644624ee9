/* The free rule. Every command, view and source shares it. */
#ifndef GPUFIND_FLEET_JUDGE_H
#define GPUFIND_FLEET_JUDGE_H

#include "gpufind/base/regex.h"
#include "gpufind/fleet/host.h"

/* Marks the processes that match `ignore` as a desktop's; for NULL, the well-known ones that draw.
 */
void judge_desktop(struct host *host, const struct regex *ignore);
/* Marks the processes of `users` as mine; an empty list means the host's login. */
void judge_mine(struct host *host, const struct strings *users);
/* Sets each GPU's state and the host's status and totals, by the host's rules. */
void judge_host(struct host *host);
/* Sets the host's totals from the states as they stand. */
void judge_totals(struct host *host);

/* False for a degraded host, unless its rules allow that. */
bool judge_host_usable(const struct host *host);
/* Whether work other than a desktop's runs on the GPU, or on its instance where one is given. */
bool judge_has_work(const struct gpu *gpu, const struct mig_device *instance);
/* Whether a new process would be turned away, because the compute mode allows only one. */
bool judge_is_taken_exclusively(const struct gpu *gpu);

#endif
