#include "gpufind/cli/program.h"

#include <fcntl.h>
#include <libssh/libssh.h>
#include <locale.h>
#include <signal.h>
#include <unistd.h>

#include "gpufind/cli/arguments.h"
#include "gpufind/cli/help.h"
#include "gpufind/cli/output.h"
#include "gpufind/cli/session.h"
#include "gpufind/transport/child.h"

/* A socket must never take the place of a closed standard stream. */
static void occupy_standard_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0)
            _exit(EXIT_USAGE);
}

static int dispatch(struct options *options, int (*serve)(struct options *))
{
    if (options->version)
        output_line("gpufind %s (libssh %s)", GPUFIND_VERSION, ssh_version(0));
    else if (options->help && options->command_was_named)
        help_print_command(options->command);
    else if (options->help)
        help_print_overview();
    else
        return (serve && options->command == &command_serve ? serve
                                                            : options->command->run)(options);
    return EXIT_MET;
}

int program_run(int count, char **words, int (*serve)(struct options *options))
{
    occupy_standard_streams();
    setlocale(LC_CTYPE, "");
    signal(SIGCHLD, SIG_DFL); /* an ignored one is inherited, and would lose children's statuses */
    json_object_seed(0);      /* before any thread could race to do it */
    struct options options;
    struct error error;
    options_init(&options);
    options.words = words;
    bool valid = arguments_parse(count, words, &options, &error);
    output_setup(&options);
    int status =
        valid ? dispatch(&options, serve)
              : command_own_status(options.command, output_fail(EXIT_USAGE, "%s", error.text));
    if (status != EXIT_MET && options.environment)
        puts("false"); /* so that eval "$(gpufind pick --env)" fails too */
    status = output_finish(status);
    child_stop_all();
    if (session_left_threads())
        _exit(status);
    options_free(&options);
    return status;
}
