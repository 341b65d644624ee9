#include "gpufind/job/executor.h"

void plan_free(struct plan *plan)
{
    free(plan->positions);
    strings_free(&plan->ids);
    placement_free(&plan->placement);
    assignment_free(&plan->assignment);
    *plan = (struct plan){0};
}
