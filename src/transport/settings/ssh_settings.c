#include "gpufind/transport/settings/ssh_settings.h"

#include <strings.h>

#include "gpufind/base/file.h"
#include "gpufind/base/text.h"

static const char *value_of(const char *line, const char *keyword)
{
    while (*keyword && *line == *keyword)
        line++, keyword++;
    return !*keyword && *line == ' ' ? line + 1 : NULL;
}

const char *ssh_setting(const struct strings *settings, const char *keyword)
{
    for (size_t i = 0; i < settings->count; i++) {
        const char *value = value_of(settings->items[i], keyword);
        if (value)
            return text_equal(value, "none") ? NULL : value;
    }
    return NULL;
}

void ssh_setting_all(const struct strings *settings, const char *keyword, struct strings *values)
{
    for (size_t i = 0; i < settings->count; i++)
        if (value_of(settings->items[i], keyword))
            strings_add(values, value_of(settings->items[i], keyword));
}

bool ssh_setting_is_off(const struct strings *settings, const char *keyword)
{
    const char *value = text_or(ssh_setting(settings, keyword), "");
    return strcasecmp(value, "no") == 0 || strcasecmp(value, "false") == 0 ||
           strcasecmp(value, "off") == 0;
}

bool ssh_setting_is_on(const struct strings *settings, const char *keyword)
{
    return ssh_setting(settings, keyword) && !ssh_setting_is_off(settings, keyword);
}

char *ssh_expand_home(const char *path)
{
    return text_starts(path, "~/") ? xformat("%s%s", account_home(), path + 1) : xstrdup(path);
}

static const char *token_value(const struct strings *settings, char token)
{
    switch (token) {
    case '%':
        return "%";
    case 'd':
        return account_home();
    case 'u':
        return account_name();
    case 'h':
        return ssh_setting(settings, "hostname");
    case 'p':
        return ssh_setting(settings, "port");
    case 'r':
        return ssh_setting(settings, "user");
    default:
        return NULL;
    }
}

char *ssh_setting_expand(const struct strings *settings, const char *path)
{
    struct buffer expanded = {0};
    bool known = !text_has(path, "${") && (path[0] != '~' || path[1] == '/');
    for (const char *at = path; known && *at; at++) {
        const char *value = *at == '%' ? token_value(settings, *++at) : (const char[]){*at, '\0'};
        known = value != NULL;
        buffer_add(&expanded, known ? value : "");
    }
    char *result = known ? ssh_expand_home(buffer_text(&expanded)) : NULL;
    buffer_clear(&expanded);
    return result;
}
