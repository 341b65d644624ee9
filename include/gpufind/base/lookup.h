/* Finds a position by name in constant time. A zeroed lookup is empty and ready. */
#ifndef GPUFIND_BASE_LOOKUP_H
#define GPUFIND_BASE_LOOKUP_H

#include <stdbool.h>
#include <stddef.h>

struct lookup {
    struct json_t *table;
};

/* False, and nothing changes, where `name` is there already. */
bool lookup_add(struct lookup *lookup, const char *name, size_t position);
void lookup_set(struct lookup *lookup, const char *name, size_t position);
/* `position` may be NULL. */
bool lookup_find(const struct lookup *lookup, const char *name, size_t *position);
void lookup_free(struct lookup *lookup);

#endif
