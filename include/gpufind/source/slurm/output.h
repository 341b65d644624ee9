/* Makes one cluster out of all that the scontrol script printed. */
#ifndef GPUFIND_SOURCE_SLURM_OUTPUT_H
#define GPUFIND_SOURCE_SLURM_OUTPUT_H

#include "gpufind/base/sections.h"
#include "gpufind/fleet/host.h"

struct slurm_options {
    const char *stamp; /* the random word that the script put before every real time */
    const char *login;
    const struct strings *partitions; /* those to keep; empty for all */
    double now;                       /* wall time */
    bool brief;                       /* the script did not ask for the jobs */
};

/* Gives a new host its cluster, or fails the host. */
void slurm_read(const struct sections *output, const struct slurm_options *options,
                struct host *host);

#endif
