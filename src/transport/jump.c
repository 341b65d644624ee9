#include "gpufind/transport/jump.h"

#include <string.h>

#include "gpufind/base/text.h"
#include "gpufind/transport/resolver.h"

static void from_proxy_jump(struct route *route, const char *hops)
{
    const char *comma = strrchr(hops, ',');
    struct destination last;
    struct error unused;
    if (text_has(hops, "%") || !destination_parse(comma ? comma + 1 : hops, &last, &unused))
        return;
    if (comma) {
        strings_add(&route->bastion, "-o");
        strings_adopt(&route->bastion, xformat("ProxyJump=%.*s", (int)(comma - hops), hops));
    }
    resolver_add_destination(route->transport->resolver, &last, &route->bastion);
    route->bastion_typed = destination_ssh_command(&last);
    destination_free(&last);
}

/* Sorts the words after "ssh" into options and the one host; false at anything unfamiliar. */
static bool sort_words(const struct strings *words, struct strings *options, const char **host)
{
    static const char *const with_value[] = {"-l", "-p", "-i", "-o", "-F"};
    static const char *const harmless[] = {"-q", "-T", "-x", "-a", "-A", "-N"};
    bool forwards = false;
    for (size_t i = 1; i < words->count && words->items[i]; i++) {
        const char *word = words->items[i];
        const char *next = words->items[i + 1];
        if (text_equal(word, "-W") && (text_equal(next, "%h:%p") || text_equal(next, "[%h]:%p"))) {
            forwards = true;
            i++;
        } else if (text_position(word, with_value, COUNT_OF(with_value)) >= 0 && next &&
                   !strpbrk(next, "%~")) {
            strings_add_each(options, word, next, NULL);
            i++;
        } else if (word[0] != '-' && !*host && !strpbrk(word, "%~")) {
            *host = word;
        } else if (text_position(word, harmless, COUNT_OF(harmless)) < 0) {
            return false;
        }
    }
    return forwards && *host;
}

static void from_proxy_command(struct route *route, const char *command)
{
    struct strings words = {0};
    const char *host = NULL;
    if (text_starts(command, "ssh ") && text_made_of(command, TEXT_ALPHANUMERIC " -_./:@%=[]"))
        strings_split(&words, command, " ");
    if (sort_words(&words, &route->bastion, &host)) {
        char *options = strings_join(&route->bastion, " ");
        route->bastion_typed = xformat("ssh %s%s%s", options, *options ? " " : "", host);
        strings_add_each(&route->bastion, "--", host, NULL);
        free(options);
    } else {
        strings_free(&route->bastion);
    }
    strings_free(&words);
}

void jump_find_bastion(struct route *route)
{
    if (route_setting(route, "proxyjump"))
        from_proxy_jump(route, route_setting(route, "proxyjump"));
    else if (route_setting(route, "proxycommand"))
        from_proxy_command(route, route_setting(route, "proxycommand"));
}
