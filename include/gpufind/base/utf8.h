/* The one sanitiser for untrusted text, and widths on a terminal. */
#ifndef GPUFIND_BASE_UTF8_H
#define GPUFIND_BASE_UTF8_H

#include <stdbool.h>
#include <stddef.h>

#include "gpufind/base/buffer.h"

enum { UTF8_MAX_CLEAN_LENGTH = 1024 };

/*
 * Returns a copy that is valid UTF-8, on one line, at most UTF8_MAX_CLEAN_LENGTH bytes long, and
 * without control characters, escape sequences or direction overrides. NULL gives NULL.
 */
char *utf8_clean(const char *text);
char *utf8_clean_bytes(const char *text, size_t length);
/* Applies utf8_clean to each line of `text`, and keeps the line breaks. */
char *utf8_clean_lines(const char *text);

/* Reads one character and returns its length in bytes; an invalid byte reads as U+FFFD. */
size_t utf8_decode(const char *text, size_t length, unsigned *character);
void utf8_append(struct buffer *out, unsigned character);
int utf8_width(const char *text);
/* How many bytes of `text` fit into `columns`. */
size_t utf8_fit(const char *text, int columns);

#endif
