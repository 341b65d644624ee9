/* Connects the user's own terminal to a host, through the system's ssh. */
#ifndef GPUFIND_TRANSPORT_ATTACH_H
#define GPUFIND_TRANSPORT_ATTACH_H

#include "gpufind/base/destination.h"
#include "gpufind/transport/child.h"
#include "gpufind/transport/transport.h"

enum { ATTACH_SSH_FAILED = 255 };

/* An ordinary interactive login, exactly as `ssh HOST` gives; a shell for localhost. */
bool attach_login(struct transport *transport, const struct destination *destination,
                  struct child *child);

#endif
