/* The reason for a failure, carried up to the one place that prints it. */
#ifndef GPUFIND_BASE_ERROR_H
#define GPUFIND_BASE_ERROR_H

#include <stdbool.h>

#include "gpufind/base/alloc.h"

struct error {
    char text[640];
};

/* Both return false, so that `return error_set(...)` reports and fails in one step. */
bool error_set(struct error *error, const char *format, ...) PRINTF_LIKE(2);
bool error_prefix(struct error *error, const char *format, ...) PRINTF_LIKE(2);

#endif
