#include "gpufind/base/error.h"

#include <stdio.h>

bool error_set(struct error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = xvformat(format, arguments); /* a copy: the old text may be an argument */
    va_end(arguments);
    snprintf(error->text, sizeof error->text, "%s", text);
    free(text);
    return false;
}

bool error_prefix(struct error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *prefix = xvformat(format, arguments);
    va_end(arguments);
    error_set(error, "%s: %s", prefix, error->text);
    free(prefix);
    return false;
}
