/* The source that reads a Slurm cluster with scontrol, on its login node. */
#ifndef GPUFIND_SOURCE_SLURM_SLURM_H
#define GPUFIND_SOURCE_SLURM_SLURM_H

#include "gpufind/source/source.h"

extern const struct source slurm_source;

/* Defines the shell function `find_slurm`, which puts Slurm's commands on the PATH. */
void slurm_add_find_function(struct buffer *script);

#endif
