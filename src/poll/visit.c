#include "gpufind/poll/visit.h"

static void make_visit(struct task *task)
{
    struct visit *visit = (struct visit *)task;
    struct station *station = visit->station;
    if (link_prepare(station->link, &task->attempt))
        visit->host = probe_read(station, &visit->output, &task->attempt);
    visit->carrier = link_facts(station->link)->carrier;
    visit->reason = link_facts(station->link)->reason;
    if (!visit->keep)
        link_close(station->link);
}

struct visit *visit_new(struct station *station)
{
    struct visit *visit = xcalloc(1, sizeof *visit);
    visit->task.work = make_visit;
    visit->task.timeout = station->target->group->settings.timeout;
    visit->station = station;
    return visit;
}

void visit_free(struct visit *visit)
{
    host_free(visit->host);
    sections_free(&visit->output);
    free(visit);
}
