/* Where a batch's jobs would start if it ran now. */
#ifndef GPUFIND_BATCH_PREVIEW_H
#define GPUFIND_BATCH_PREVIEW_H

#include "gpufind/batch/batch.h"

/*
 * Returns a place, such as "gpu01 0,1", for each listed job; it is empty for a job that would not
 * start now. Jobs that could never run are failed. The hosts in the remote's snapshot gain leases
 * that do not exist, so nothing else may be decided from it afterwards.
 */
struct strings preview_places(struct batch *batch);

#endif
