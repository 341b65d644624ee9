/* Starts a batch's waiting jobs. */
#ifndef GPUFIND_BATCH_DISPATCH_H
#define GPUFIND_BATCH_DISPATCH_H

#include "gpufind/batch/batch.h"

/* On hosts: places, claims and launches the next job. False where none can start now. */
bool dispatch_to_hosts(struct batch *batch);
/* Fails the jobs that no host could ever run. */
void dispatch_refuse_impossible(struct batch *batch);
/* On a cluster: submits the next jobs with equal requests as one array. False where none is due. */
bool dispatch_to_cluster(struct batch *batch);

#endif
