/* The server is a program of its own, so that the finder neither loads nor needs libmicrohttpd. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "gpufind/base/file.h"
#include "gpufind/cli/command.h"
#include "gpufind/cli/output.h"

static char *own_path(const char *called)
{
    char *path = realpath("/proc/self/exe", NULL);
    char *found = path || strchr(called, '/') ? xstrdup(called) : file_find_program(called);
    if (!path && found)
        path = realpath(found, NULL);
    free(found);
    return path;
}

static int run(struct options *options)
{
    static const char *const places[] = {"gpufind-serve", "../libexec/gpufind/gpufind-serve"};
    char *self = own_path(options->words[0]);
    int status = EXIT_MET;
    for (size_t i = 0; self && status == EXIT_MET && i < COUNT_OF(places); i++) {
        char *server = xformat("%.*s/%s", (int)(strrchr(self, '/') - self), self, places[i]);
        if (file_exists(server) && execv(server, options->words) != 0)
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

const struct command command_serve = {
    .name = "serve",
    .usage = "[OPTION...] [HOST...]",
    .summary = "serve the table as a web page, JSON and Prometheus metrics",
    .examples = "gpufind serve\n"
                "gpufind serve --listen 0.0.0.0:7080 --password-file password\n",
    .topics = TOPICS_FLEET | TOPIC_INTERVAL | TOPIC_SERVE,
    .described = TOPIC_INTERVAL | TOPIC_SERVE,
    .run = run,
};
