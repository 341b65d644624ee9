/* The table of sources. */
#ifndef GPUFIND_SOURCE_SOURCES_H
#define GPUFIND_SOURCE_SOURCES_H

#include "gpufind/source/source.h"

/* Ends with NULL. */
extern const struct source *const sources[];

/* The GPU source that a timeout on such a host is put down to: the last to run there. */
const struct source *sources_slowest(enum host_kind kind);
/* Text that differs whenever the settings could make the sources find something else. */
char *sources_cache_key(enum host_kind kind, const struct settings *settings);
/* Adds the NAME=VALUE variables for a job at `place`: its host's name, and its GPUs. */
void sources_add_variables(const struct place *place, struct strings *variables);

#endif
