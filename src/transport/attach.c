#include "gpufind/transport/attach.h"

#include <unistd.h>

#include "gpufind/base/text.h"
#include "gpufind/transport/resolver.h"

bool attach_login(struct transport *transport, const struct destination *destination,
                  struct child *child)
{
    struct strings command = {0};
    bool local = destination_is_local(destination);
    strings_add(&command, local ? text_or(getenv("SHELL"), "/bin/sh") : "ssh");
    if (!local)
        resolver_add_destination(transport->resolver, destination, &command);
    bool started =
        child_start_on(child, &command, (int[]){STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}, true);
    strings_free(&command);
    return started;
}
