/* Host lists as pdsh and Slurm write them: gpu[01-03,7]b, dgx1 */
#ifndef GPUFIND_BASE_RANGE_H
#define GPUFIND_BASE_RANGE_H

#include "gpufind/base/error.h"
#include "gpufind/base/strings.h"

/*
 * Adds the names in `list`, which commas or blanks separate. Fails, before expanding the word at
 * fault, where `names` would grow beyond `limit`. Brackets around an IPv6 address are kept.
 */
bool range_expand(const char *list, size_t limit, struct strings *names, struct error *error);

#endif
