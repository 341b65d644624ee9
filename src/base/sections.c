#include "gpufind/base/sections.h"

#include <string.h>

#include "gpufind/base/text.h"
#include "gpufind/base/units.h"

void sections_add(struct sections *sections, const char *name, const char *text, size_t length)
{
    char *copy = memcpy(xcalloc(length + 1, 1), text, length);
    for (char *zero = copy; (zero = memchr(zero, '\0', length - (size_t)(zero - copy)));)
        *zero = '?';
    strings_add(&sections->names, name);
    strings_adopt(&sections->texts, copy);
}

const char *sections_find(const struct sections *sections, const char *name)
{
    for (size_t i = 0; i < sections->names.count; i++)
        if (text_equal(sections->names.items[i], name))
            return sections->texts.items[i];
    return NULL;
}

long sections_number(const struct sections *sections, const char *name)
{
    return units_leading_number(sections_find(sections, name));
}

void sections_free(struct sections *sections)
{
    strings_free(&sections->names);
    strings_free(&sections->texts);
}
