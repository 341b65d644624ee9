#include "gpufind/claim/update.h"
#include "gpufind/cli/claiming.h"
#include "gpufind/cli/command.h"
#include "gpufind/cli/output.h"

static int release(struct poller *poller, const char *id)
{
    struct strings released = {0};
    struct error error;
    bool done = claim_release(poller, id, &released, &error);
    for (size_t i = 0; done && i < released.count; i++)
        output_line("released %s", released.items[i]);
    if (done && released.count == 0)
        output_note("you have no claims on the hosts that were read");
    strings_free(&released);
    return done ? EXIT_MET : output_fail(EXIT_UNMET, "%s", error.text);
}

static int run(struct options *options)
{
    if (options->all == (options->arguments.count > 0))
        return output_fail(EXIT_USAGE, "give either the ids that gpufind claims shows, or --all");
    struct session session;
    int status = claiming_open_and_read(&session, options);
    if (status != EXIT_MET)
        return session_close(&session, status);
    if (options->all)
        status = release(session.poller, NULL);
    for (size_t i = 0; i < options->arguments.count; i++)
        if (release(session.poller, options->arguments.items[i]) != EXIT_MET)
            status = EXIT_UNMET;
    return session_close(&session, status);
}

const struct command command_release = {
    .name = "release",
    .usage = "[OPTION...] ID... | --all",
    .summary = "give claims back before their time",
    .examples = "gpufind release \"$(gpufind claim | cut -d' ' -f1)\"\n"
                "gpufind release --all\n",
    .operands = OPERANDS_OWN,
    .topics = TOPIC_HOSTS | TOPIC_RELEASE,
    .described = TOPIC_HOSTS | TOPIC_RELEASE,
    .run = run,
};
