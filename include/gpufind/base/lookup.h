/* A hash table from names to array positions. A zeroed lookup is empty and ready. */
#ifndef GPUFIND_BASE_LOOKUP_H
#define GPUFIND_BASE_LOOKUP_H

#include <stdbool.h>
#include <stddef.h>

struct lookup {
    struct json_t *table;
};

/* Returns false, and changes nothing, if `name` is already in the table. */
bool lookup_add(struct lookup *lookup, const char *name, size_t position);
void lookup_set(struct lookup *lookup, const char *name, size_t position);
/* `position` may be NULL. */
bool lookup_find(const struct lookup *lookup, const char *name, size_t *position);
void lookup_free(struct lookup *lookup);

#endif
