#include "gpufind/transport/settings/ssh_environment.h"

#include <string.h>
#include <unistd.h>

#include "gpufind/base/text.h"
#include "gpufind/transport/settings/ssh_patterns.h"
#include "gpufind/transport/settings/ssh_settings.h"

#ifdef __APPLE__
extern char **environ;
#endif

static bool is_cosmetic(const char *name)
{
    static const char *const prefixes[] = {"LANG",     "LC_",  "COLORTERM",
                                           "NO_COLOR", "TERM", "XMODIFIERS"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (text_starts(name, prefixes[i]))
            return true;
    return false;
}

static struct strings find_patterns(const struct strings *settings)
{
    struct strings lines = {0};
    struct strings patterns = {0};
    ssh_setting_all(settings, "sendenv", &lines);
    for (size_t i = 0; i < lines.count; i++)
        strings_split(&patterns, lines.items[i], " ");
    strings_free(&lines);
    return patterns;
}

bool ssh_environment_matters(const struct strings *settings)
{
    struct strings patterns = find_patterns(settings);
    bool matters = false;
    for (size_t i = 0; i < patterns.count; i++) {
        const char *pattern = patterns.items[i];
        matters = matters || (!is_cosmetic(pattern) && (strpbrk(pattern, "*?") || getenv(pattern)));
    }
    strings_free(&patterns);
    return matters;
}

void ssh_environment_cosmetic(const struct strings *settings, struct strings *variables)
{
    struct strings patterns = find_patterns(settings);
    for (char **entry = environ; *entry; entry++) {
        char *name = xstrndup(*entry, strcspn(*entry, "="));
        if (is_cosmetic(name) && text_made_of(name, TEXT_ALPHANUMERIC "_") &&
            ssh_patterns_match(&patterns, name))
            strings_add(variables, *entry);
        free(name);
    }
    strings_free(&patterns);
}
