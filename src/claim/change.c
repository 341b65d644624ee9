#include "gpufind/claim/change.h"

#include <stdarg.h>
#include <string.h>

#include "gpufind/base/text.h"
#include "gpufind/source/claims/claims.h"

extern const char embedded_claim_change_sh[];

void changes_add_functions(struct buffer *script)
{
    buffer_add(script, embedded_claim_change_sh);
}

void changes_send(struct changes *changes, const struct remote *remote, const char *host,
                  const char *function, ...)
{
    struct change *change = xcalloc(1, sizeof *change);
    *APPEND(changes->items, changes->count) = change;
    change->host = xstrdup(host);

    struct task *task = &change->task;
    task->changes_claims = true;
    claims_add_list_function(&task->functions);
    changes_add_functions(&task->functions);
    strings_add_each(&task->call, "change_claims",
                     remote_target(remote, host)->group->settings.claim_folder, function, NULL);
    va_list arguments;
    va_start(arguments, function);
    for (const char *word; (word = va_arg(arguments, const char *));)
        strings_add(&task->call, word);
    va_end(arguments);
    remote_send(remote, host, task);
}

bool changes_done(const struct changes *changes)
{
    for (size_t i = 0; i < changes->count; i++)
        if (!changes->items[i]->task.done)
            return false;
    return true;
}

static bool was_made(const struct task *task, struct error *error)
{
    if (!task->ran) {
        *error = task->error;
        return false;
    }
    if (sections_find(&task->output, "changed"))
        return true;
    /* A tool that failed has printed "ln: ...: CAUSE". The script's own refusals are silent. */
    const char *cause = strrchr(text_or(sections_find(&task->output, "change"), ""), ':');
    if (!cause)
        return error_set(error, "the claim has lapsed or is not yours; see gpufind claims");
    cause += strspn(cause, ": ");
    return error_set_kind(error, ERROR_HOST_UNUSABLE,
                          "cannot write a claim (%.*s); claim-dir must be a folder with mode 1777",
                          (int)strcspn(cause, "\n"), cause);
}

const char *changes_failure(const struct changes *changes, struct error *error)
{
    for (size_t i = 0; i < changes->count; i++) {
        if (!was_made(&changes->items[i]->task, error)) {
            error_prefix(error, "%s", changes->items[i]->host);
            return changes->items[i]->host;
        }
    }
    return NULL;
}

void changes_clear(struct changes *changes, const struct remote *remote)
{
    for (size_t i = 0; i < changes->count; i++) {
        remote_discard(remote, changes->items[i]->host, &changes->items[i]->task);
        free(changes->items[i]->host);
        free(changes->items[i]);
    }
    free(changes->items);
    *changes = (struct changes){0};
}
