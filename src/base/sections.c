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

static bool begins_part(const char *name, const char *part)
{
    return text_starts(name, SECTIONS_PART_PREFIX) &&
           text_equal(name + strlen(SECTIONS_PART_PREFIX), part);
}

bool sections_have_part(const struct sections *sections, const char *part)
{
    for (size_t i = 0; i < sections->names.count; i++)
        if (begins_part(sections->names.items[i], part))
            return true;
    return false;
}

struct sections sections_of_part(const struct sections *sections, const char *part)
{
    struct sections view = {0};
    bool inside = false;
    for (size_t i = 0; i < sections->names.count; i++) {
        if (text_starts(sections->names.items[i], SECTIONS_PART_PREFIX)) {
            inside = begins_part(sections->names.items[i], part);
        } else if (inside) {
            strings_adopt(&view.names, sections->names.items[i]);
            strings_adopt(&view.texts, sections->texts.items[i]);
        }
    }
    return view;
}

void sections_free_view(struct sections *view)
{
    free(view->names.items);
    free(view->texts.items);
    *view = (struct sections){0};
}

void sections_free(struct sections *sections)
{
    strings_free(&sections->names);
    strings_free(&sections->texts);
}
