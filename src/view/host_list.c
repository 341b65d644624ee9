#include "gpufind/view/host_list.h"

#include <string.h>

#include "gpufind/base/buffer.h"
#include "gpufind/base/text.h"
#include "gpufind/base/units.h"

enum { MAX_DIGITS = 9 }; /* as in a range */

/* A name, split at its last number. */
struct numbered {
    const char *name;
    int prefix_length, digits;
    long number; /* UNKNOWN if the name cannot be part of a range */
};

static struct numbered split(const char *name)
{
    int end = (int)strlen(name);
    while (end > 0 && !strchr(TEXT_DIGITS, name[end - 1]))
        end--;
    int start = end;
    while (start > 0 && strchr(TEXT_DIGITS, name[start - 1]))
        start--;
    bool usable = end > start && end - start <= MAX_DIGITS && !strpbrk(name, "[:");
    return (struct numbered){name, start, end - start,
                             usable ? units_leading_number(name + start) : UNKNOWN};
}

static const char *suffix_of(const struct numbered *host)
{
    return host->name + host->prefix_length + host->digits;
}

static bool are_siblings(const struct numbered *a, const struct numbered *b)
{
    return a->number != UNKNOWN && b->number != UNKNOWN && a->prefix_length == b->prefix_length &&
           strncmp(a->name, b->name, (size_t)a->prefix_length) == 0 &&
           text_equal(suffix_of(a), suffix_of(b));
}

/* A range pads each number to the width of its first, so gpu[9-10] cannot stand for gpu010. */
static bool continues(const struct numbered *first, const struct numbered *next, size_t distance)
{
    return next->number == first->number + (long)distance &&
           (int)strlen(units_label("%0*ld", first->digits, next->number).text) == next->digits;
}

static void add_number(struct buffer *text, char before, const struct numbered *host)
{
    buffer_format(text, "%c%0*ld", before, host->digits, host->number);
}

static void add_siblings(struct buffer *text, const struct numbered *hosts, size_t count)
{
    buffer_item(text, " ", "%.*s", hosts->prefix_length, hosts->name);
    for (size_t first = 0, end = 0; first < count; first = end) {
        end = first + 1;
        while (end < count && continues(&hosts[first], &hosts[end], end - first))
            end++;
        add_number(text, first == 0 ? '[' : ',', &hosts[first]);
        if (end - first > 1)
            add_number(text, '-', &hosts[end - 1]);
    }
    buffer_format(text, "]%s", suffix_of(hosts));
}

static int by_name(const void *a, const void *b)
{
    return text_natural_order(((const struct numbered *)a)->name,
                              ((const struct numbered *)b)->name);
}

char *host_list_compress(const struct strings *names)
{
    struct numbered *hosts = xcalloc(names->count + 1, sizeof *hosts);
    for (size_t i = 0; i < names->count; i++)
        hosts[i] = split(names->items[i]);
    sort_items(hosts, names->count, sizeof *hosts, by_name);
    struct buffer text = {0};
    for (size_t first = 0, end = 0; first < names->count; first = end) {
        end = first + 1;
        while (end < names->count && are_siblings(&hosts[first], &hosts[end]))
            end++;
        if (end - first > 1)
            add_siblings(&text, &hosts[first], end - first);
        else
            buffer_item(&text, " ", "%s", hosts[first].name);
    }
    free(hosts);
    return buffer_detach(&text);
}
