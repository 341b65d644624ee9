/* scontrol show reservation: what is set aside now, and from when. */
#ifndef GPUFIND_SOURCE_SLURM_RESERVATIONS_H
#define GPUFIND_SOURCE_SLURM_RESERVATIONS_H

#include "gpufind/base/lookup.h"
#include "gpufind/fleet/cluster.h"
#include "gpufind/source/slurm/site.h"

struct reservation_source {
    const char *text; /* NULL where the reservations could not be read */
    const char *stamp;
    double now; /* wall time */
    const struct site *site;
    const struct lookup *positions; /* of the cluster's nodes, by name */
};

void slurm_reservations_read(const struct reservation_source *source, struct cluster *cluster);

#endif
