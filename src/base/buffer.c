#include "gpufind/base/buffer.h"

#include <string.h>

#include "gpufind/base/text.h"

void buffer_add_bytes(struct buffer *buffer, const void *bytes, size_t length)
{
    size_t needed = buffer->length + length + 1;
    if (!buffer->data || needed > buffer->capacity) {
        buffer->capacity = MAX(needed, buffer->capacity * 2);
        buffer->data = xrealloc(buffer->data, buffer->capacity);
    }
    memcpy(buffer->data + buffer->length, bytes, length);
    buffer->length += length;
    buffer->data[buffer->length] = '\0';
}

void buffer_add(struct buffer *buffer, const char *text)
{
    buffer_add_bytes(buffer, text, strlen(text));
}

static void add_owned(struct buffer *buffer, char *text)
{
    buffer_add(buffer, text);
    free(text);
}

void buffer_format(struct buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_owned(buffer, xvformat(format, arguments));
    va_end(arguments);
}

void buffer_item(struct buffer *buffer, const char *separator, const char *format, ...)
{
    if (buffer->length > 0)
        buffer_add(buffer, separator);
    va_list arguments;
    va_start(arguments, format);
    add_owned(buffer, xvformat(format, arguments));
    va_end(arguments);
}

void buffer_add_quoted(struct buffer *buffer, const char *word)
{
    /* '=' is safe unquoted only in an option: a shell could read a=b as an assignment. */
    if (text_made_of(word,
                     word[0] == '-' ? TEXT_ALPHANUMERIC "_-.,/:@+=" : TEXT_ALPHANUMERIC "_-.,/:@+"))
        buffer_add(buffer, word);
    else
        buffer_add_always_quoted(buffer, word);
}

void buffer_add_always_quoted(struct buffer *buffer, const char *word)
{
    buffer_add(buffer, "'");
    for (const char *special; (special = strpbrk(word, "'\\")); word = special + 1) {
        buffer_add_bytes(buffer, word, (size_t)(special - word));
        /* Even within single quotes, fish takes a backslash to escape a quote or a backslash. */
        if (*special == '\'' || strchr("'\\", special[1]))
            buffer_format(buffer, "'\\%c'", *special);
        else
            buffer_add(buffer, "\\");
    }
    buffer_add(buffer, word);
    buffer_add(buffer, "'");
}

void buffer_add_call(struct buffer *buffer, const char *function, ...)
{
    buffer_add(buffer, function);
    va_list arguments;
    va_start(arguments, function);
    for (const char *word; (word = va_arg(arguments, const char *));) {
        buffer_add(buffer, " ");
        buffer_add_quoted(buffer, word);
    }
    va_end(arguments);
    buffer_add(buffer, "\n");
}

void buffer_add_assignment(struct buffer *buffer, const char *name, const char *value)
{
    buffer_format(buffer, "%s=", name);
    buffer_add_quoted(buffer, value);
    buffer_add(buffer, "\n");
}

void buffer_drop_front(struct buffer *buffer, size_t length)
{
    if (!buffer->data)
        return;
    buffer->length -= length;
    memmove(buffer->data, buffer->data + length, buffer->length + 1);
}

void buffer_shrink(struct buffer *buffer)
{
    if (buffer->length == 0)
        buffer_clear(buffer);
}

size_t buffer_overlap(const struct buffer *buffer, const char *word)
{
    size_t length = MIN(strlen(word) - 1, buffer->length);
    while (length > 0 && memcmp(buffer->data + buffer->length - length, word, length) != 0)
        length--;
    return length;
}

const char *buffer_text(const struct buffer *buffer)
{
    return buffer->data ? buffer->data : "";
}

char *buffer_detach(struct buffer *buffer)
{
    char *text = buffer->data ? buffer->data : xcalloc(1, 1);
    *buffer = (struct buffer){0};
    return text;
}

void buffer_clear(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}
