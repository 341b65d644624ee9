/* The system's ssh: how to call it, and what its log means. */
#ifndef GPUFIND_TRANSPORT_OPENSSH_H
#define GPUFIND_TRANSPORT_OPENSSH_H

#include "gpufind/transport/route.h"
#include "gpufind/transport/stream.h"

enum openssh_purpose {
    OPENSSH_SCRIPT,   /* batch mode, with nothing forwarded */
    OPENSSH_MASTER,   /* as a script, but it holds a bastion open */
    OPENSSH_JOB,      /* batch mode; the user's forwardings apply */
    OPENSSH_TERMINAL, /* as a job, with a pty */
};

/* The command up to and including the host. `options` may be NULL. Opens any bastion first. */
bool openssh_command(struct route *route, enum openssh_purpose purpose,
                     const struct strings *options, struct strings *command,
                     struct attempt *attempt);
/* Follows the log until ssh has logged in. After a failure the attempt says why. */
bool openssh_await_login(struct route *route, struct stream *stream, struct attempt *attempt);
bool openssh_open(struct stream *stream, struct route *route, struct attempt *attempt);
/* The last line of a log that is not debugging, or NULL. */
char *openssh_last_words(const struct buffer *log);

#endif
