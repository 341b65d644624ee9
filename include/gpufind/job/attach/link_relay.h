/* Attaches the user to a command over the connection that gpufind already has to its host. */
#ifndef GPUFIND_JOB_ATTACH_LINK_RELAY_H
#define GPUFIND_JOB_ATTACH_LINK_RELAY_H

#include "gpufind/job/attach/attachment.h"

/*
 * Runs `command` on the user's standard streams, and sets its status as ssh would give it. Returns
 * false, with nothing run, if the command needs a login of its own. `wrapper` is the job that the
 * command starts, which gets gpufind's signals; if it is NULL, a signal hangs up.
 */
bool link_relay_run(struct session *session, const char *host, const char *command,
                    bool with_terminal, struct attachment *wrapper, struct relay_result *result);

#endif
