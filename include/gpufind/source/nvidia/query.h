/* The CSV queries of nvidia-smi. Columns are found by the names in the header. */
#ifndef GPUFIND_SOURCE_NVIDIA_QUERY_H
#define GPUFIND_SOURCE_NVIDIA_QUERY_H

#include "gpufind/fleet/host.h"

/* Adds the GPUs of --query-gpu to `host`; false where the text is not a whole answer. */
bool nvidia_query_gpus(const char *text, struct host *host);
/* Gives an obstacle to each GPU whose NVSwitch fabric is not ready, by the fabric query's text. */
void nvidia_query_fabric(const char *text, struct host *host);
/* Whether that text, which may be NULL, leaves no reason to ask again. */
bool nvidia_fabric_is_ready(const char *text);
/* Completes the host's processes from --query-compute-apps, and adds those that it lacks. */
void nvidia_query_apps(const char *text, struct host *host);

#endif
