/* Where a request goes. A placement points into the snapshot that it was made from. */
#ifndef GPUFIND_PLACE_PLACE_H
#define GPUFIND_PLACE_PLACE_H

#include "gpufind/fleet/snapshot.h"
#include "gpufind/place/request.h"

struct place {
    const struct host *host;
    struct device *devices;
    size_t count;
};

struct placement {
    struct place *places;
    size_t count;
};

/* Every device on `host` that could serve the request, best first. */
struct place place_candidates(const struct host *host, const struct request *request);
/*
 * The candidates that one job may be given together: those of one vendor, and of one model where
 * that has enough.
 */
struct place place_offer(const struct host *host, const struct request *request);
/* Does nothing if that model has fewer than `least` devices. The place must not be empty. */
void place_keep_commonest_model(struct place *place, long least);
/* The claim's devices that still work. */
struct place place_of_claim(const struct host *host, const struct claim *claim);
bool place_host_fits(const struct host *host, const struct request *request);
/* All or nothing, on the first hosts of a ranked snapshot that fit, or by the request's policy. */
bool place_request(const struct snapshot *snapshot, const struct request *request,
                   struct placement *placement);
bool place_possible(const struct snapshot *snapshot, const struct request *request);
/* Whether the request is met in a way that no pending host could better. */
bool place_is_final(const struct snapshot *snapshot, const struct request *request);

/* "0,1", or UUIDs for MIG instances. */
char *place_indices(const struct place *place);
/* As place_indices, but as people name them: "amd0,amd1" beside NVIDIA GPUs. */
char *place_labels(const struct place *place);
bool place_has_uuids(const struct place *place);
/* The devices' UUIDs with commas between them; their indices if any UUID is unknown. */
char *place_uuids(const struct place *place);

/* The place on that host, or NULL. */
const struct place *placement_find(const struct placement *placement, const char *host);
void place_free(struct place *place);
void placement_free(struct placement *placement);

#endif
