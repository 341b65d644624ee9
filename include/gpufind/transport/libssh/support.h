/* Decides whether libssh can do for a host exactly what ssh would. */
#ifndef GPUFIND_TRANSPORT_LIBSSH_SUPPORT_H
#define GPUFIND_TRANSPORT_LIBSSH_SUPPORT_H

#include "gpufind/transport/route.h"

/*
 * Names the first thing that the route needs and libssh lacks, such as "a live ControlMaster";
 * NULL where libssh will do. Call route_prepare_login first.
 */
const char *libssh_unsupported_feature(struct route *route, const struct strings *ssh_defaults);

#endif
