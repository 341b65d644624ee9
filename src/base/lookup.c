#include "gpufind/base/lookup.h"

#include <jansson.h>

#include "gpufind/base/alloc.h"

bool lookup_add(struct lookup *lookup, const char *name, size_t position)
{
    bool is_new = !lookup_find(lookup, name, NULL);
    if (is_new)
        lookup_set(lookup, name, position);
    return is_new;
}

void lookup_set(struct lookup *lookup, const char *name, size_t position)
{
    if (!lookup->table)
        lookup->table = alloc_check(json_object());
    json_object_set_new_nocheck(lookup->table, name,
                                alloc_check(json_integer((json_int_t)position)));
}

bool lookup_find(const struct lookup *lookup, const char *name, size_t *position)
{
    const json_t *found = json_object_get(lookup->table, name);
    if (found && position)
        *position = (size_t)json_integer_value(found);
    return found != NULL;
}

void lookup_free(struct lookup *lookup)
{
    json_decref(lookup->table);
    lookup->table = NULL;
}
