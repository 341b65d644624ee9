/* Whose each process is. */
#ifndef GPUFIND_SOURCE_OWNERS_H
#define GPUFIND_SOURCE_OWNERS_H

#include "gpufind/fleet/host.h"

/*
 * Sets owners and ages from the lines of the script's show_owners, which may be NULL. A hidden
 * owner is taken from a home directory in the process's path.
 */
void owners_apply(const char *text, struct host *host);

#endif
