#include "gpufind/batch/turn.h"

#include <string.h>

#include "gpufind/batch/stored/stored_batches.h"
#include "gpufind/job/stored/tasks.h"

extern const char embedded_batch_turn_sh[];

enum { MAX_DIGITS = 18 };

long long turn_after(const struct remote *remote, long long latest)
{
    /* The random part tells apart clients that start at once. */
    return MAX((long long)(remote->wall() * 1e6), latest + 1) + (long long)(remote->random() * 1e4);
}

void turn_add(struct task *task, const struct batch_identity *identity)
{
    buffer_add(&task->functions, embedded_batch_turn_sh);
    strings_add(&task->call, identity->id.text);
    strings_adopt(&task->call, xformat("%lld", identity->turn));
}

void turn_take(struct task *task, const struct remote *remote, const char *host,
               const struct batch_identity *identity)
{
    stored_begin_call(task, remote, host, "take_turn");
    stored_batches_add_functions(task);
    turn_add(task, identity);
    remote_send(remote, host, task);
}

long long turn_latest(const struct task *task)
{
    const char *answer = task->ran ? sections_find(&task->output, "turn") : NULL;
    size_t digits = answer ? strspn(answer, TEXT_DIGITS) : 0;
    return digits > 0 && digits <= MAX_DIGITS ? strtoll(answer, NULL, 10) : 0;
}

void turn_guard(struct task *task, const struct batch_identity *identity)
{
    strings_add(&task->call, "in_turn");
    turn_add(task, identity);
}

bool turn_has_passed(const struct task *task)
{
    return task->ran && sections_find(&task->output, "superseded");
}
