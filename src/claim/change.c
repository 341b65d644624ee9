#include "gpufind/claim/change.h"

#include <string.h>

#include "gpufind/base/text.h"
#include "gpufind/source/claims/claims.h"

const char *changes_folder(const struct poller *poller, const char *host)
{
    return poller_target(poller, host)->group->settings.claim_folder;
}

void changes_add(struct changes *changes, const char *host, char *script)
{
    strings_add(&changes->hosts, host);
    struct task *task = APPEND(changes->tasks, changes->count);
    task->script = script;
    task->changes_claims = true;
}

bool changes_run(struct changes *changes, struct poller *poller, struct error *error)
{
    for (size_t i = 0; i < changes->count; i++)
        poller_send(poller, changes->hosts.items[i], &changes->tasks[i]);
    bool all = true;
    for (size_t i = 0; i < changes->count; i++) {
        struct task *task = &changes->tasks[i];
        if (!(poller_finish(poller, task) && claims_changed(&task->output, &task->error)) && all)
            all = error_set(error, "%s: %s", changes->hosts.items[i], task->error.text);
        task_clear(task);
    }
    strings_free(&changes->hosts);
    free(changes->tasks);
    *changes = (struct changes){0};
    return all;
}

bool changes_blame(const struct error *error, const char *host)
{
    return text_starts(error->text, host) && text_starts(error->text + strlen(host), ": ");
}
