#include "gpufind/cli/program.h"

#include <fcntl.h>
#include <libssh/libssh.h>
#include <locale.h>
#include <signal.h>
#include <unistd.h>

#include "gpufind/base/hint.h"
#include "gpufind/base/json_input.h"
#include "gpufind/base/text.h"
#include "gpufind/cli/approval.h"
#include "gpufind/cli/arguments.h"
#include "gpufind/cli/defaults_report.h"
#include "gpufind/cli/help.h"
#include "gpufind/cli/help_json.h"
#include "gpufind/cli/output.h"
#include "gpufind/job/job_cache.h"
#include "gpufind/session/session.h"
#include "gpufind/transport/child.h"

/* A socket must never take the place of a closed standard stream. */
static void occupy_standard_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0)
            _exit(EXIT_USAGE);
}

/* The server's answers go to other people, for whom this call's paths mean nothing. */
static void set_up_hints(const struct arguments *arguments)
{
    const struct given_options *given = &arguments->given;
    const char *from = given_value(given, "from");
    if (!text_equal(arguments->command->name, "serve"))
        hint_setup(&(struct hint_source){.config = given_value(given, "config"),
                                         .ssh_config = given_value(given, "ssh-config"),
                                         .transport = given_value(given, "transport"),
                                         .from = text_equal(from, "-") ? NULL : from,
                                         .max_age = given_value(given, "max-age")});
}

static int dispatch(const struct arguments *arguments, const struct server_commands *server)
{
    const struct command *command = arguments->command;
    bool json = arguments->general.json;
    if (arguments->general.version && json)
        output_members(json_pack("{ss ss}", "version", GPUFIND_VERSION, "libssh", ssh_version(0)));
    else if (arguments->general.version)
        output_line("gpufind %s (libssh %s)", GPUFIND_VERSION, ssh_version(0));
    else if (arguments->general.help && json)
        help_json_print(arguments->operands.command_was_named ? command : NULL);
    else if (arguments->general.help && arguments->operands.command_was_named)
        help_print_command(command);
    else if (arguments->general.help)
        help_print_overview();
    else if (server && text_equal(command->name, "serve"))
        return server->serve(arguments->options, &arguments->operands);
    else if (server && text_equal(command->name, "history"))
        return server->history(arguments->options, &arguments->operands);
    else
        return command->run(arguments->options, &arguments->operands);
    return EXIT_MET;
}

/* A job that is refused here has failed to start, just as one that its command refuses. */
static int refuse(const struct arguments *arguments, const struct error *error)
{
    if (command_options_with(arguments->command, "name") &&
        !given_find(&arguments->given, "dry-run"))
        job_cache_expect(given_value(&arguments->given, "name"), "");
    return command_own_status(arguments->command, output_fail_with(EXIT_USAGE, error));
}

int program_run(int count, char **words, const struct server_commands *server)
{
    occupy_standard_streams();
    setlocale(LC_CTYPE, "");
    signal(SIGCHLD, SIG_DFL); /* an inherited SIG_IGN would discard children's exit statuses */
    alloc_setup();
    json_input_setup();
    struct arguments arguments;
    struct error error;
    bool valid = arguments_parse(count, words, &arguments, &error);
    output_setup(&arguments.general);
    if (arguments.command->passes_job_status)
        output_expect_job_status();
    set_up_hints(&arguments);
    if (valid && arguments.has_defaults)
        valid = approval_obtain(&arguments.defaults, &arguments.given, &error) ||
                error_classify(&error, ERROR_CONFIG);
    if (valid && arguments.has_defaults)
        defaults_report(&arguments.defaults, &arguments.given);
    int status = valid ? dispatch(&arguments, server) : refuse(&arguments, &error);
    if (status != EXIT_MET && arguments.command->on_failure && !arguments.general.json)
        arguments.command->on_failure(arguments.options);
    status = output_finish(status);
    child_stop_all();
    if (session_left_threads())
        _exit(status);
    hint_setup(NULL);
    arguments_free(&arguments);
    return status;
}
