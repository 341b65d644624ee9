/* What a host's waiter can decide with the client gone, and which GPUs it may give to a request. */
#ifndef GPUFIND_JOB_STORED_OFFER_H
#define GPUFIND_JOB_STORED_OFFER_H

#include "gpufind/place/place.h"

#define OFFER_NO_JUDGE "no host that answers can tell by itself that such a GPU is free"

/* The GPUs, the best first; none if they are too few. All are one vendor's, and alike if possible.
 */
struct place offer_of_host(const struct host *host, const struct request *request);
/* How many GPUs that is: on one host, and on all. */
long offer_count_on(const struct host *host, const struct request *request);
long offer_count_gpus(const struct snapshot *snapshot, const struct request *request);
/* The hosts that have an offer, in rank order. */
struct strings offer_list_hosts(const struct snapshot *snapshot, const struct request *request);
/* Why the request has to wait on the client, as in "it shares GPUs"; NULL if it need not. */
const char *offer_obstacle(const struct snapshot *snapshot, const struct request *request);

#endif
