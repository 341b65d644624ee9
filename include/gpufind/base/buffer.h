/* A growing string. A zeroed buffer is empty and ready. */
#ifndef GPUFIND_BASE_BUFFER_H
#define GPUFIND_BASE_BUFFER_H

#include "gpufind/base/alloc.h"

struct buffer {
    char *data; /* NUL-terminated, or NULL until something is added */
    size_t length;
    size_t capacity;
};

void buffer_add_bytes(struct buffer *buffer, const void *bytes, size_t length);
void buffer_add(struct buffer *buffer, const char *text);
void buffer_format(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2);
/* Like buffer_format, but adds `separator` first unless the buffer is empty. */
void buffer_item(struct buffer *buffer, const char *separator, const char *format, ...)
    PRINTF_LIKE(3);
/* Adds `word` so that a POSIX shell, or fish, reads it back byte for byte. */
void buffer_add_quoted(struct buffer *buffer, const char *word);
/* Like buffer_add_quoted, but quotes the word even if it needs no quotes. */
void buffer_add_always_quoted(struct buffer *buffer, const char *word);
/* Adds a line that calls a shell function with the arguments, quoted, up to a NULL. */
void buffer_add_call(struct buffer *buffer, const char *function, ...) __attribute__((sentinel));
/* Adds a line that sets a shell variable. */
void buffer_add_assignment(struct buffer *buffer, const char *name, const char *value);
void buffer_drop_front(struct buffer *buffer, size_t length);
/* Frees the memory of a buffer that is empty. */
void buffer_shrink(struct buffer *buffer);
/* How many of the buffer's last bytes may be the start of a `word` whose rest has yet to come. */
size_t buffer_overlap(const struct buffer *buffer, const char *word);

const char *buffer_text(const struct buffer *buffer) __attribute__((returns_nonnull));
/* Hands the text to the caller and leaves the buffer empty. */
char *buffer_detach(struct buffer *buffer) __attribute__((returns_nonnull));
void buffer_clear(struct buffer *buffer);

#endif
