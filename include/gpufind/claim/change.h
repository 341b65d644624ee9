/* Changes to claims, made on several hosts at once. A zeroed set is empty and ready. */
#ifndef GPUFIND_CLAIM_CHANGE_H
#define GPUFIND_CLAIM_CHANGE_H

#include "gpufind/poll/poller.h"

struct changes {
    struct strings hosts;
    struct task *tasks;
    size_t count;
};

/* The host's claim-dir. */
const char *changes_folder(const struct poller *poller, const char *host);
/* Takes `script`, which comes from claims_change_script. */
void changes_add(struct changes *changes, const char *host, char *script);
/* Makes them all and empties the set. The snapshot then shows each host's claims as they are. */
bool changes_run(struct changes *changes, struct poller *poller, struct error *error);
/* Whether an error of changes_run is about that host. */
bool changes_blame(const struct error *error, const char *host);

#endif
