#include "gpufind/base/clock.h"
#include "gpufind/claim/update.h"
#include "gpufind/cli/claiming.h"
#include "gpufind/cli/command.h"
#include "gpufind/cli/option_groups.h"
#include "gpufind/cli/output.h"
#include "gpufind/cli/session.h"
#include "gpufind/poll/poller.h"

struct extend_options {
    struct session_options session;
    double duration;
};

static int run(void *given, const struct operands *operands)
{
    struct extend_options *options = given;
    if (operands->words.count != 1)
        return output_fail(EXIT_USAGE, "give the id of one claim: gpufind extend ID --for 1h");
    struct session session;
    int status = claiming_open_and_read(&session, &options->session);
    if (status != EXIT_MET)
        return session_close(&session, status);

    const char *id = operands->words.items[0];
    struct extension extension;
    extension_start(&extension, poller_remote(session.poller), id,
                    options->duration > 0 ? options->duration : HOUR);
    while (!extension_step(&extension))
        session_tick(&session);
    if (extension.extended)
        output_line("%s is yours until %s", id, clock_format_local(extension.end).text);
    else
        status = output_fail(EXIT_UNMET, "%s", extension.error.text);
    return session_close(&session, status);
}

#define AT(member) offsetof(struct extend_options, member)

static const struct command_options groups[] = {
    {&duration_group, AT(duration), HELP_EXPLAINS},
    {&hosts_group, AT(session), HELP_EXPLAINS},
    {NULL},
};

const struct command command_extend = {
    .name = "extend",
    .usage = "[OPTION...] ID",
    .summary = "add time to the end of a claim",
    .examples = "gpufind extend \"$(gpufind claim | cut -d' ' -f1)\" --for 30m\n",
    .operands = OPERANDS_OWN,
    .options_size = sizeof(struct extend_options),
    .options = groups,
    .run = run,
};
