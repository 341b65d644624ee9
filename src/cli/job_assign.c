#include "gpufind/cli/job_assign.h"

#include "gpufind/cli/claiming.h"
#include "gpufind/cli/command.h"
#include "gpufind/cli/output.h"
#include "gpufind/cli/verdict.h"

static int schedule(struct session *session, const struct executor *executor,
                    const struct request *request, const struct job_setup *setup,
                    struct assignment *assignment)
{
    const struct snapshot *snapshot = session_gather(session);
    struct error error;
    if (executor->schedule(snapshot, request, &setup->scheduler_options, session->options->wait,
                           assignment, &error))
        return EXIT_MET;
    return error.kind == ERROR_REJECTED ? output_fail(EXIT_UNMET, "%s", error.text)
                                        : verdict_unmet(session, snapshot, request);
}

int job_assign(struct session *session, const struct executor *executor,
               const struct claim_spec *lease, struct job_setup *setup, bool dry_run,
               struct assignment *assignment)
{
    *assignment = (struct assignment){0};
    if (executor->scheduler)
        return schedule(session, executor, &lease->request, setup, assignment);
    struct allocation allocation;
    int status = (lease->within ? claiming_acquire_within : claiming_acquire)(session, lease,
                                                                              dry_run, &allocation);
    if (allocation.count > 0)
        *assignment = assignment_of_lease(&allocation);
    return status;
}
