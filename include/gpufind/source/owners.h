/* Whose each process is. */
#ifndef GPUFIND_SOURCE_OWNERS_H
#define GPUFIND_SOURCE_OWNERS_H

#include "gpufind/fleet/host.h"

/*
 * Sets owners, ages and uncut names from lines of "PID AGE USER  COMMAND STATE", which may be
 * NULL. A hidden owner is taken from a home directory in the process's path.
 */
void owners_apply(const char *listing, struct host *host);

#endif
