#include "gpufind/transport/settings/jump.h"

#include <string.h>

#include "gpufind/base/text.h"
#include "gpufind/transport/settings/ssh_settings.h"

static void from_proxy_jump(struct jump *jump, const struct resolver *resolver, const char *hops)
{
    const char *comma = strrchr(hops, ',');
    struct destination last;
    struct error unused;
    if (text_has(hops, "%") || !destination_parse(comma ? comma + 1 : hops, &last, &unused))
        return;
    if (comma) {
        strings_add(&jump->arguments, "-o");
        strings_adopt(&jump->arguments, xformat("ProxyJump=%.*s", (int)(comma - hops), hops));
    }
    resolver_add_destination(resolver, &last, &jump->arguments);
    jump->login_command = destination_ssh_command(&last);
    destination_free(&last);
}

/* Splits the words after "ssh" into options and a single host. False at any unknown word. */
static bool parse_ssh_words(const struct strings *words, struct strings *options, const char **host)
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

static void from_proxy_command(struct jump *jump, const char *command)
{
    struct strings words = {0};
    const char *host = NULL;
    if (text_starts(command, "ssh ") && text_made_of(command, TEXT_ALPHANUMERIC " -_./:@%=[]"))
        strings_split(&words, command, " ");
    if (parse_ssh_words(&words, &jump->arguments, &host)) {
        char *options = strings_join(&jump->arguments, " ");
        jump->login_command = xformat("ssh %s%s%s", options, *options ? " " : "", host);
        strings_add_each(&jump->arguments, "--", host, NULL);
        free(options);
    } else {
        strings_free(&jump->arguments);
    }
    strings_free(&words);
}

void jump_find(struct jump *jump, const struct resolver *resolver, const struct strings *settings)
{
    *jump = (struct jump){0};
    if (ssh_setting(settings, "proxyjump"))
        from_proxy_jump(jump, resolver, ssh_setting(settings, "proxyjump"));
    else if (ssh_setting(settings, "proxycommand"))
        from_proxy_command(jump, ssh_setting(settings, "proxycommand"));
}

void jump_free(struct jump *jump)
{
    strings_free(&jump->arguments);
    alloc_replace(&jump->login_command, NULL);
}
