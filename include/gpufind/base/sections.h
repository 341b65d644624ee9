/* A script's output, in the named parts that it announced with `section NAME`. */
#ifndef GPUFIND_BASE_SECTIONS_H
#define GPUFIND_BASE_SECTIONS_H

#include "gpufind/base/strings.h"

struct sections {
    struct strings names;
    struct strings texts;
};

/* Zero bytes in `text` become question marks. */
void sections_add(struct sections *sections, const char *name, const char *text, size_t length);
/* NULL where that part did not arrive whole. */
const char *sections_find(const struct sections *sections, const char *name);
/* The number that the part begins with, or UNKNOWN. */
long sections_number(const struct sections *sections, const char *name);
void sections_free(struct sections *sections);

#endif
