/*
 * A link is a shell on one host. It runs scripts one at a time, each by its attempt's deadline, and
 * stays open between them. Only one thread may use a link at a time.
 *
 * A script calls `section NAME` before each section of its output. After `section enough`, a
 * failure loses only the later sections. After `section optional`, the later sections are also
 * given just a short time. Both hold until the script's next part (see base/sections.h) begins.
 */
#ifndef GPUFIND_TRANSPORT_LINK_H
#define GPUFIND_TRANSPORT_LINK_H

#include "gpufind/base/destination.h"
#include "gpufind/base/sections.h"
#include "gpufind/transport/attempt.h"
#include "gpufind/transport/stream.h"
#include "gpufind/transport/transport.h"

struct link;

struct link_facts {
    enum carrier carrier;
    const char *reason; /* why the link does not use libssh, or NULL */
    char *endpoint;     /* equal for any two names of the same account on the same machine */
    char *login;
    char *address; /* may be NULL */
    double opened; /* the wall time at which the login began */
};

struct link *link_new(struct transport *transport, const struct destination *destination);
void link_free(struct link *link);

/* Looks up the host's settings unless the link is open, and starts the attempt's clock. */
bool link_prepare(struct link *link, struct attempt *attempt);
/* Connects where needed, and adds the script's output, of at most `limit` bytes, to `output`. */
bool link_run(struct link *link, const char *script, size_t limit, struct sections *output,
              struct attempt *attempt);
/* The same for a script in two parts. A connection is not sent the same `functions` each time. */
bool link_call(struct link *link, const char *functions, const char *call, size_t limit,
               struct sections *output, struct attempt *attempt);
/* Whether a prepared link is closed, and an earlier login would do as well as a new one. */
bool link_may_adopt(const struct link *link);
/*
 * Opens a prepared link with a shell that runs already, provided that the script `check` prints the
 * section "current" there. Otherwise that shell is ended, and the attempt's clock starts anew.
 */
void link_adopt(struct link *link, struct stream stream, enum carrier carrier, const char *check,
                struct attempt *attempt);
/* An open link's shell, for other uses than link_run. Leave it waiting for input, or abort it. */
struct stream *link_stream(struct link *link);
void link_abort(struct link *link);
/* Has link_run fail on a kept connection that turns out to be dead, instead of making a new one. */
void link_disable_reconnection(struct link *link);
/* Whether the last link_run failed for that reason. */
bool link_was_dead(const struct link *link);
bool link_is_open(const struct link *link);
void link_close(struct link *link);
/* Closes the link if it holds a session of the user's ControlMaster, which may be the only one. */
void link_release_session(struct link *link);
const struct link_facts *link_facts(const struct link *link);

#endif
