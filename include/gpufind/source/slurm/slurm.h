/* A Slurm cluster by scontrol: the script for its login node, and what the output means. */
#ifndef GPUFIND_SOURCE_SLURM_SLURM_H
#define GPUFIND_SOURCE_SLURM_SLURM_H

#include "gpufind/base/buffer.h"
#include "gpufind/base/sections.h"
#include "gpufind/fleet/cluster.h"

enum { SLURM_OUTPUT_LIMIT = 256 << 20 };

struct slurm_options {
    const char *stamp; /* random, and new for each run of the script */
    const char *login;
    const struct strings *partitions; /* empty for all */
};

/* Adds the lines that put Slurm's commands on the PATH. */
void slurm_add_path_script(struct buffer *script);
void slurm_add_script(struct buffer *script, const struct slurm_options *options);
/* Gives a new host its cluster, or fails it. */
void slurm_read(const struct sections *output, const struct slurm_options *options,
                struct host *host);

#endif
