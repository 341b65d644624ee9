#include "gpufind/poll/task.h"

void task_clear(struct task *task)
{
    free(task->script);
    sections_free(&task->output);
    *task = (struct task){0};
}
