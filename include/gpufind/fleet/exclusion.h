/*
 * GPUs that the user never wants. An exclusion is the text HOST/GPU, where HOST may be a pattern
 * and GPU is an index, a label such as amd0, a UUID or *.
 */
#ifndef GPUFIND_FLEET_EXCLUSION_H
#define GPUFIND_FLEET_EXCLUSION_H

#include "gpufind/fleet/host.h"

/* Where the GPU begins in `text`, just after its slash; NULL if `text` names only a host. */
const char *exclusion_gpu(const char *text);
/* The exclusion's HOST, as new text. */
char *exclusion_host(const char *exclusion);
bool exclusion_names_host(const char *exclusion, const char *host);
/* Whether one of the host's devices is the GPU that the exclusion names. */
bool exclusion_finds_device(const char *exclusion, const struct host *host);
/* Marks the host's devices that any of the exclusions names. Other marks stay. */
void exclusion_mark(struct host *host, const struct strings *exclusions);
void exclusion_clear_marks(struct host *host);

#endif
