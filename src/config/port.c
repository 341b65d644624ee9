#include "gpufind/config/port.h"

#include "gpufind/base/regex.h"
#include "gpufind/base/units.h"

static bool is_port(long number)
{
    enum { HIGHEST = 65535 };
    return number >= 1 && number <= HIGHEST;
}

bool port_list_add(struct port_list *list, const char *text, struct error *error)
{
    static struct pattern form = {.source = "^(?:([0-9]+):)?([0-9]+)\\z"};
    struct match match;
    struct port_pair pair = {UNKNOWN, UNKNOWN};
    if (pattern_match(&form, text, &match))
        pair = (struct port_pair){match_number(&match, match.start[1] ? 1 : 2),
                                  match_number(&match, 2)};
    if (!is_port(pair.local) || !is_port(pair.remote))
        return error_set(
            error, "'%.80s' is not a port; write 8888, or LOCAL:REMOTE as in 9000:8888", text);
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i].local == pair.local && list->items[i].remote == pair.remote)
            return true;
    *APPEND(list->items, list->count) = pair;
    return true;
}
