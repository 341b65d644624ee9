#include "gpufind/remote/task.h"

void task_clear(struct task *task)
{
    buffer_clear(&task->functions);
    strings_free(&task->call);
    sections_free(&task->output);
    *task = (struct task){0};
}
