/* Builds the command line of the system's ssh. */
#ifndef GPUFIND_TRANSPORT_OPENSSH_COMMAND_H
#define GPUFIND_TRANSPORT_OPENSSH_COMMAND_H

#include "gpufind/transport/route.h"

/* A router may drop a connection that is silent for long, as a job's can be. */
enum { OPENSSH_ALIVE_INTERVAL = 300 };

enum openssh_purpose {
    OPENSSH_SCRIPT,   /* no prompts, and nothing forwarded */
    OPENSSH_MASTER,   /* as OPENSSH_SCRIPT, but as the ControlMaster for a bastion */
    OPENSSH_JOB,      /* no prompts; the user's forwardings apply */
    OPENSSH_TERMINAL, /* as OPENSSH_JOB, with a pty */
};

/*
 * Adds the program and its options, but not the host. `options` holds extra ones, and may be NULL.
 * Fails where ssh is missing, or where a key's passphrase should be asked for first.
 */
bool openssh_command_start(const struct route *route, enum openssh_purpose purpose,
                           const struct strings *options, struct strings *command,
                           struct attempt *attempt);
/* Adds the options that make ssh connect through the command `proxy`. */
void openssh_command_add_proxy(const struct strings *proxy, struct strings *command);
/* Adds an ssh that works only through the ControlMaster at `socket`. Any host name will do. */
void openssh_command_through_master(const char *ssh, const char *socket, struct strings *command);

#endif
