/* The CSV queries of nvidia-smi. Columns are found by the names in the header. */
#ifndef GPUFIND_SOURCE_NVIDIA_QUERY_H
#define GPUFIND_SOURCE_NVIDIA_QUERY_H

#include "gpufind/fleet/host.h"

/* Adds the GPUs of --query-gpu to `host`; false where the text is not a whole answer. */
bool nvidia_query_gpus(const char *text, struct host *host);
/* Completes the host's processes from --query-compute-apps, and adds those that it lacks. */
void nvidia_query_apps(const char *text, struct host *host);

#endif
