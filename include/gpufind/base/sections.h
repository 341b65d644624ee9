/*
 * A script's output, in the named sections that the script announced with `section NAME`. A script
 * that is made of independent parts begins each with `section 'part NAME'`.
 */
#ifndef GPUFIND_BASE_SECTIONS_H
#define GPUFIND_BASE_SECTIONS_H

#include "gpufind/base/strings.h"

#define SECTIONS_PART_PREFIX "part "

struct sections {
    struct strings names;
    struct strings texts;
};

/* Zero bytes in `text` become question marks. */
void sections_add(struct sections *sections, const char *name, const char *text, size_t length);
/* The section's text, or NULL if the section did not arrive whole. */
const char *sections_find(const struct sections *sections, const char *name);
/* The number that the section begins with, or UNKNOWN. */
long sections_number(const struct sections *sections, const char *name);
/* Whether the script got as far as beginning the part. */
bool sections_have_part(const struct sections *sections, const char *part);
/* The sections of one part. The result shares their texts; free it with sections_free_view. */
struct sections sections_of_part(const struct sections *sections, const char *part);
void sections_free_view(struct sections *view);
void sections_free(struct sections *sections);

#endif
