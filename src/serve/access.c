#include "gpufind/serve/access.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <openssl/crypto.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "gpufind/base/destination.h"
#include "gpufind/base/encoding.h"
#include "gpufind/base/file.h"
#include "gpufind/transport/listener.h"
#include "gpufind/transport/socket.h"

#define DEFAULT_ADDRESS "127.0.0.1:7080"

enum { PASSWORD_LIMIT = 1 << 20 };

static bool is_loopback(const char *address)
{
    struct in_addr four;
    return text_equal(address, "::1") ||
           (inet_pton(AF_INET, address, &four) == 1 && text_starts(address, "127."));
}

/* Cuts "host:port" or "[host]:port" in place, and returns the host. */
static char *split_address(char *text, const char **port)
{
    char *end = text[0] == '[' ? text + strcspn(text, "]") : text + strcspn(text, ":");
    const char *colon = strchr(end, ':');
    *port = colon ? colon + 1 : NULL;
    *end = '\0';
    return text + (text[0] == '[');
}

static bool describe_socket(int fd, char host[SOCKET_ADDRESS_SIZE], struct label *port)
{
    struct sockaddr_storage address;
    socklen_t length = sizeof address;
    return getsockname(fd, (struct sockaddr *)&address, &length) == 0 &&
           getnameinfo((struct sockaddr *)&address, length, host, SOCKET_ADDRESS_SIZE, port->text,
                       sizeof port->text, NI_NUMERICHOST | NI_NUMERICSERV) == 0;
}

static bool read_password(struct access *access, const char *path, struct error *error)
{
    struct buffer content = {0};
    char *text = file_read(path, PASSWORD_LIMIT, &content, error)
                     ? encoding_to_text(buffer_text(&content), content.length, error)
                     : NULL;
    char *rest = text;
    const char *line = text_next_line(&rest);
    access->has_password = line && *line;
    if (access->has_password)
        access->secret = text_digest(line);
    else if (text)
        error_set(error, "%s is empty; put a password, or USER:PASSWORD, on its first line", path);
    free(text);
    buffer_clear(&content);
    return access->has_password || error_prefix(error, "--password-file");
}

static bool bind_to(struct access *access, const char *wanted, struct error *error)
{
    char *copy =
        text_made_of(wanted, TEXT_DIGITS) ? xformat("127.0.0.1:%s", wanted) : xstrdup(wanted);
    const char *port = NULL;
    const char *host = split_address(copy, &port);
    struct addrinfo *found = NULL;
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_PASSIVE | AI_NUMERICSERV};
    bool bound = port && units_parse_count(port, 0, 65535, &(long){0}, error) &&
                 getaddrinfo(text_or(host, NULL), port, &hints, &found) == 0;
    strings_adopt(&access->names, text_lower(xstrdup(host)));
    free(copy);
    if (!bound)
        return error_set(
            error, "--listen: '%s' is not an address and a port; write it as " DEFAULT_ADDRESS,
            wanted);
    access->listener = listener_bind(found->ai_addr, found->ai_addrlen);
    bound = access->listener >= 0;
    if (!bound)
        error_set(error, "cannot listen on %s: %s; choose another with --listen", wanted,
                  strerror(errno));
    else
        fcntl(access->listener, F_SETFD, FD_CLOEXEC); /* macOS has no SOCK_CLOEXEC */
    freeaddrinfo(found);
    return bound;
}

static void add_names(struct access *access, const struct access_options *options)
{
    struct machine_name own = destination_own_name();
    strings_add_each(&access->names, "localhost", text_lower(own.text), NULL);
    for (size_t i = 0; i < options->allowed_hosts.count; i++)
        strings_adopt(&access->names, text_lower(xstrdup(options->allowed_hosts.items[i])));
}

bool access_open(struct access *access, const struct access_options *options, struct error *error)
{
    *access = (struct access){.listener = -1};
    if (options->password_file && options->no_auth)
        return error_set(error, "choose one of --password-file and --no-auth");
    const char *wanted = text_or(options->listen, DEFAULT_ADDRESS);
    if ((options->password_file && !read_password(access, options->password_file, error)) ||
        !bind_to(access, wanted, error))
        return false;
    char host[SOCKET_ADDRESS_SIZE] = "";
    struct label port = {{0}};
    describe_socket(access->listener, host, &port);
    if (!is_loopback(host) && !access->has_password && !options->no_auth)
        return error_set(error,
                         "%s is open to other machines; add --password-file FILE, or --no-auth to "
                         "let anyone read",
                         wanted);
    access->url = strchr(host, ':') ? xformat("http://[%s]:%s/", host, port.text)
                                    : xformat("http://%s:%s/", host, port.text);
    add_names(access, options);
    socket_set_blocking(access->listener, false);
    return listen(access->listener, SOMAXCONN) == 0 ||
           error_set(error, "cannot listen on %s: %s; choose another with --listen", wanted,
                     strerror(errno));
}

static int is_secret(const struct access *access, const char *text)
{
    return CRYPTO_memcmp(text_digest(text).text, access->secret.text, sizeof access->secret.text) ==
           0;
}

bool access_password_is_right(const struct access *access, const char *user, const char *password)
{
    char *pair = xformat("%s:%s", text_or(user, ""), text_or(password, ""));
    int matches = is_secret(access, pair) + is_secret(access, text_or(password, ""));
    free(pair);
    return matches > 0;
}

bool access_host_is_ours(const struct access *access, const char *header, int connection)
{
    if (!header)
        return true; /* no browser leaves it out */
    char *copy = text_lower(xstrdup(header));
    const char *host = split_address(copy, &(const char *){NULL});
    char dialled[SOCKET_ADDRESS_SIZE] = "";
    describe_socket(connection, dialled, &(struct label){{0}});
    const char *plain = dialled + (text_starts(dialled, "::ffff:") ? strlen("::ffff:") : 0);
    bool ours = *host && (is_loopback(host) || strings_contain(&access->names, host) ||
                          text_equal(host, plain));
    free(copy);
    return ours;
}

void access_free(struct access *access)
{
    socket_close(&access->listener);
    strings_free(&access->names);
    free(access->url);
}
