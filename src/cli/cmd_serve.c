/* The server is a separate program, so that gpufind itself does not need libmicrohttpd. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "gpufind/base/file.h"
#include "gpufind/cli/command.h"
#include "gpufind/cli/option_groups.h"
#include "gpufind/cli/output.h"
#include "gpufind/cli/serve_options.h"

static int run(void *options, const struct operands *operands)
{
    (void)options;
    static const char *const places[] = {"gpufind-serve", "../libexec/gpufind/gpufind-serve"};
    char *self = file_own_program(operands->argv[0]);
    int status = EXIT_MET;
    for (size_t i = 0; self && status == EXIT_MET && i < COUNT_OF(places); i++) {
        char *server = xformat("%.*s/%s", (int)(strrchr(self, '/') - self), self, places[i]);
        if (file_exists(server) && execv(server, operands->argv) != 0)
            status = output_fail(EXIT_USAGE, "cannot start %s: %s; install gpufind again", server,
                                 strerror(errno));
        free(server);
    }
    free(self);
    return status != EXIT_MET
               ? status
               : output_fail(EXIT_USAGE, "the server was not built; install libmicrohttpd-dev, "
                                         "then run make (and make install) again");
}

#define AT(member) offsetof(struct serve_options, member)

static const struct option_spec specs[] = {
    {"listen", 0, "ADDRESS:PORT", OPTION_TEXT, AT(access.listen),
     "where to listen (127.0.0.1:7080)"},
    {"password-file", 0, "FILE", OPTION_TEXT, AT(access.password_file),
     "ask for the password in this file"},
    {"no-auth", 0, NULL, OPTION_FLAG, AT(access.no_auth),
     "let other machines read without a password"},
    {"allow-host", 0, "NAME", OPTION_LIST, AT(access.allowed_hosts),
     "another name that it is reached by"},
};

static const struct command_options groups[] = {
    {&interval_group, AT(interval), HELP_EXPLAINS},
    {&(const struct option_group){OPTION_SPECS(specs)}, 0, HELP_EXPLAINS},
    {&hosts_group, AT(session), HELP_NAMES},
    {&rules_group, AT(session), HELP_NAMES},
    {NULL},
};

const struct command command_serve = {
    .name = "serve",
    .usage = "[OPTION...] [HOST...]",
    .summary = "serve the table as a web page, JSON and Prometheus metrics",
    .examples = "gpufind serve\n"
                "gpufind serve --listen 0.0.0.0:7080 --password-file password\n",
    .options_size = sizeof(struct serve_options),
    .options = groups,
    .run = run,
};
