#include "gpufind/base/clock.h"
#include "gpufind/claim/update.h"
#include "gpufind/cli/claiming.h"
#include "gpufind/cli/command.h"
#include "gpufind/cli/output.h"

static int run(struct options *options)
{
    if (options->arguments.count != 1)
        return output_fail(EXIT_USAGE, "give the id of one claim: gpufind extend ID --for 1h");
    struct session session;
    int status = claiming_open_and_read(&session, options);
    if (status != EXIT_MET)
        return session_close(&session, status);
    const char *id = options->arguments.items[0];
    struct error error;
    double end = 0;
    if (claim_extend(session.poller, id, options->duration > 0 ? options->duration : HOUR, &end,
                     &error))
        output_line("%s is yours until %s", id, clock_format_local(end).text);
    else
        status = output_fail(EXIT_UNMET, "%s", error.text);
    return session_close(&session, status);
}

const struct command command_extend = {
    .name = "extend",
    .usage = "[OPTION...] ID",
    .summary = "add time to the end of a claim",
    .examples = "gpufind extend \"$(gpufind claim | cut -d' ' -f1)\" --for 30m\n",
    .operands = OPERANDS_OWN,
    .topics = TOPIC_HOSTS | TOPIC_DURATION,
    .described = TOPIC_HOSTS | TOPIC_DURATION,
    .run = run,
};
