/* What someone asks for, and whether one device can serve it. */
#ifndef GPUFIND_FLEET_REQUEST_H
#define GPUFIND_FLEET_REQUEST_H

#include "gpufind/base/regex.h"
#include "gpufind/fleet/host.h"

struct request {
    long gpus;       /* on each host */
    long nodes;      /* hosts, all or nothing */
    long memory_mib; /* free on each device; 0 for any */
    const struct regex *model;
    const char *model_text;
    bool share;  /* a busy device will do where it has the memory */
    bool strict; /* no device with a compute process */
    bool mig;    /* MIG instances instead of whole GPUs */
};

#define REQUEST_DEFAULT ((struct request){.gpus = 1, .nodes = 1})

/* A whole GPU, or one MIG instance of it. */
struct device {
    const struct gpu *gpu;
    const struct mig_device *instance;
    long free_mib;
    bool has_work;
};

struct device device_of(const struct gpu *gpu, const struct mig_device *instance);
const char *device_uuid(const struct device *device);
bool request_accepts(const struct request *request, const struct host *host,
                     const struct device *device);
/* "2 GPUs with 40G free on each of 3 hosts" */
char *request_describe(const struct request *request);

#endif
