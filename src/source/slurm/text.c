#include "gpufind/source/slurm/text.h"

#include <string.h>

#include "gpufind/base/range.h"
#include "gpufind/base/text.h"
#include "gpufind/base/units.h"
#include "gpufind/base/utf8.h"

#define BLANKS " \t\r\n"

enum { MAX_NODES = 100000 };

struct slice slice_of(const char *text)
{
    text = text ? text : "";
    return (struct slice){text, text + strlen(text)};
}

const char *slice_find(struct slice slice, const char *word)
{
    size_t length = strlen(word);
    for (const char *at = slice.start; at && at < slice.end; at++) {
        /* memmem would be slow under sanitisers, which check the whole slice at each call. */
        if (*at == word[0] && (at == slice.start || strchr(BLANKS, at[-1])) &&
            (size_t)(slice.end - at) >= length && memcmp(at, word, length) == 0)
            return at;
    }
    return NULL;
}

const char *slice_find_last(struct slice slice, const char *word)
{
    const char *last = NULL;
    for (const char *at; (at = slice_find(slice, word)); slice.start = at + 1)
        last = at;
    return last;
}

static const char *find_line(struct slice slice, const char *key)
{
    for (const char *at = slice.start; at && at < slice.end;
         at = memchr(at, '\n', (size_t)(slice.end - at))) {
        at += *at == '\n';
        if (at < slice.end && text_starts(at, key))
            return at;
    }
    return NULL;
}

struct slice slice_next_record(struct slice *rest, const char *key)
{
    const char *start = find_line(*rest, key);
    const char *next = start ? find_line((struct slice){start + 1, rest->end}, key) : NULL;
    rest->start = next ? next : rest->end;
    return (struct slice){start, rest->start};
}

char *slurm_long_value(struct slice record, const char *key)
{
    const char *found = slice_find(record, key);
    if (!found)
        return NULL;
    found += strlen(key);
    size_t length = 0;
    while (found + length < record.end && !strchr(BLANKS, found[length]))
        length++;
    char *value = xstrndup(found, length);
    if (!*value || text_equal(value, "N/A") || text_equal(value, "(null)"))
        alloc_replace(&value, NULL);
    return value;
}

char *slurm_value(struct slice record, const char *key)
{
    char *value = slurm_long_value(record, key);
    alloc_replace(&value, utf8_clean(value));
    return value;
}

long slurm_number(struct slice record, const char *key)
{
    char *value = slurm_long_value(record, key);
    long number = units_leading_number(value);
    free(value);
    return number;
}

bool slurm_list_has(struct slice record, const char *key, const char *item)
{
    struct strings items = {0};
    char *list = slurm_long_value(record, key);
    strings_split(&items, list, ",");
    bool has = item && strings_contain(&items, item);
    strings_free(&items);
    free(list);
    return has;
}

struct strings slurm_hosts(struct slice record, const char *key)
{
    struct strings names = {0};
    struct error unused;
    char *list = slurm_long_value(record, key);
    range_expand(text_or(list, ""), MAX_NODES, &names, &unused);
    free(list);
    return names;
}

void slurm_split(const char *list, struct strings *items)
{
    while (list && *list) {
        size_t length = strcspn(list, ",(");
        while (list[length] == '(') {
            length += strcspn(list + length, ")");
            length += strcspn(list + length, ",(");
        }
        strings_adopt(items, xstrndup(list, length));
        list += length + (list[length] == ',');
    }
}

long slurm_count_numbers(const char *list)
{
    long count = 0;
    for (long first; (first = units_leading_number(list)) != UNKNOWN; list++) {
        list += strspn(list, TEXT_DIGITS);
        long last = *list == '-' ? units_leading_number(list + 1) : first;
        list += strspn(list, TEXT_DIGITS "-");
        long step = *list == ':' ? MAX(units_leading_number(list + 1), 1) : 1;
        list += strspn(list, TEXT_DIGITS ":");
        count = MIN(count + (last >= first ? (last - first) / step + 1 : 0), 1L << 24);
        if (*list != ',')
            break;
    }
    return count;
}

static long amount_of(const char *item)
{
    long amount = UNKNOWN;
    struct error unused;
    const char *equals = strchr(item, '=');
    return equals && units_parse_size(equals + 1, &amount, &unused) ? amount : UNKNOWN;
}

/* Sums the amounts of the items in `list` that start with `prefix`; UNKNOWN if there are none. */
static long sum_of(const char *list, const char *prefix)
{
    struct strings items = {0};
    slurm_split(list, &items);
    long sum = UNKNOWN;
    for (size_t i = 0; i < items.count; i++)
        if (text_starts(items.items[i], prefix) && amount_of(items.items[i]) != UNKNOWN)
            sum = MIN(MAX(sum, 0) + amount_of(items.items[i]), UNITS_MAX);
    strings_free(&items);
    return sum;
}

long slurm_tres(const char *list, const char *name)
{
    char *prefix = xformat("%s=", name);
    long amount = sum_of(list, prefix);
    free(prefix);
    return amount;
}

long slurm_tres_gpus(const char *list)
{
    long untyped = slurm_tres(list, "gres/gpu");
    return untyped != UNKNOWN ? untyped : sum_of(list, "gres/gpu:");
}
