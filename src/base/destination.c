#include "gpufind/base/destination.h"

#include <arpa/inet.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "gpufind/base/buffer.h"
#include "gpufind/base/text.h"
#include "gpufind/base/units.h"

#define NAME_CHARACTERS TEXT_ALPHANUMERIC "._-+"

enum { MAX_HOST_LENGTH = 253 };

bool destination_is_ipv6(const char *text)
{
    char *address = xstrndup(text, strcspn(text, "%"));
    struct in6_addr parsed;
    bool valid = inet_pton(AF_INET6, address, &parsed) == 1;
    free(address);
    const char *zone = strchr(text, '%');
    return valid && (!zone || text_made_of(zone + 1, NAME_CHARACTERS));
}

static bool is_name(const char *text, const char *allowed)
{
    return text_made_of(text, allowed) && text[0] != '-' && strlen(text) <= MAX_HOST_LENGTH;
}

/* Returns what follows the host: nothing, or a colon and the port. */
static const char *split_host(const char *text, char **host)
{
    const char *close = strchr(text, ']');
    if (text[0] == '[' && close) {
        *host = xstrndup(text + 1, (size_t)(close - text - 1));
        return close + 1;
    }
    size_t length = destination_is_ipv6(text) ? strlen(text) : strcspn(text, ":");
    *host = xstrndup(text, length);
    return text + length;
}

static bool check(struct destination *destination, const char *port, struct error *error)
{
    if (destination->user && !is_name(destination->user, NAME_CHARACTERS "@"))
        return error_set(error, "a user name holds letters, digits, '.', '-' and '_'");
    if (!is_name(destination->host, NAME_CHARACTERS) && !destination_is_ipv6(destination->host))
        return error_set(error, "write [user@]host[:port] with letters, digits, '.', '-' and '_'");
    if (*port &&
        (*port != ':' || !units_parse_count(port + 1, 1, 65535, &destination->port, error)))
        return error_set(error, "a port is a number from 1 to 65535, as in host:2222");
    return true;
}

bool destination_parse(const char *name, struct destination *destination, struct error *error)
{
    *destination = (struct destination){0};
    const char *rest = text_starts(name, "ssh://") ? name + strlen("ssh://") : name;
    const char *at = strrchr(rest, '@');
    if (at) {
        destination->user = xstrndup(rest, (size_t)(at - rest));
        rest = at + 1;
    }
    if (check(destination, split_host(rest, &destination->host), error))
        return true;
    destination_free(destination);
    return error_prefix(error, "'%.80s' is not a host", name);
}

const char *destination_without_user(const char *name)
{
    const char *at = strrchr(name, '@');
    return at ? at + 1 : name;
}

bool destination_is_local(const struct destination *destination)
{
    return strcasecmp(destination->host, "localhost") == 0 && !destination->user &&
           !destination->port;
}

char *destination_ssh_command(const struct destination *destination)
{
    struct buffer command = {0};
    buffer_add(&command, "ssh ");
    if (destination->port)
        buffer_format(&command, "-p %ld ", destination->port);
    if (destination->user)
        buffer_format(&command, "%s@", destination->user);
    buffer_add(&command, destination->host);
    return buffer_detach(&command);
}

void destination_free(struct destination *destination)
{
    free(destination->user);
    free(destination->host);
    *destination = (struct destination){0};
}

struct machine_name destination_own_name(void)
{
    struct machine_name name = {""};
    gethostname(name.text, sizeof name.text - 1);
    return name;
}

bool destination_is_own_name(const char *name)
{
    struct machine_name own = destination_own_name();
    size_t length = strcspn(name, ".");
    return length == strcspn(own.text, ".") && strncasecmp(name, own.text, length) == 0;
}
