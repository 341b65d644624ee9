#include "gpufind/jobs/change.h"

#include <string.h>

#include "gpufind/base/text.h"
#include "gpufind/source/claims.h"

const char *changes_folder(const struct poller *poller, const char *host)
{
    return poller_target(poller, host)->group->settings.claim_folder;
}

void changes_add(struct changes *changes, const char *host, char *script)
{
    strings_add(&changes->hosts, host);
    struct errand *errand = APPEND(changes->errands, changes->count);
    errand->script = script;
    errand->changes_claims = true;
}

bool changes_run(struct changes *changes, struct poller *poller, struct error *error)
{
    for (size_t i = 0; i < changes->count; i++)
        poller_send(poller, changes->hosts.items[i], &changes->errands[i]);
    bool all = true;
    for (size_t i = 0; i < changes->count; i++) {
        struct errand *errand = &changes->errands[i];
        if (!(poller_finish(poller, errand) && claims_changed(&errand->output, &errand->error)) &&
            all)
            all = error_set(error, "%s: %s", changes->hosts.items[i], errand->error.text);
        errand_clear(errand);
    }
    strings_free(&changes->hosts);
    free(changes->errands);
    *changes = (struct changes){0};
    return all;
}

bool changes_blame(const struct error *error, const char *host)
{
    return text_starts(error->text, host) && text_starts(error->text + strlen(host), ": ");
}
