#include "gpufind/base/utf8.h"

#include <string.h>
#include <wchar.h>

enum { ESCAPE = 0x1b, REPLACEMENT = 0xfffd };

size_t utf8_decode(const char *text, size_t length, unsigned *character)
{
    static const unsigned smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    unsigned value = (unsigned char)text[0];
    *character = value < 0x80 ? value : REPLACEMENT;
    if (value < 0xc2 || value > 0xf4)
        return 1;
    size_t size = 2U + (value >= 0xe0) + (value >= 0xf0);
    if (size > length)
        return 1;
    value &= 0x7fU >> size;
    for (size_t i = 1; i < size; i++) {
        unsigned byte = (unsigned char)text[i];
        if ((byte & 0xc0U) != 0x80)
            return 1;
        value = value << 6U | (byte & 0x3fU);
    }
    if (value < smallest[size] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
        return 1;
    *character = value;
    return size;
}

void utf8_append(struct buffer *out, unsigned character)
{
    static const unsigned lead[] = {0, 0, 0xc0, 0xe0, 0xf0};
    size_t size = 1U + (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
    unsigned char bytes[4];
    for (size_t i = size - 1; i > 0; i--, character >>= 6U)
        bytes[i] = (unsigned char)(0x80U | (character & 0x3fU));
    bytes[0] = (unsigned char)(lead[size] | character);
    buffer_add_bytes(out, bytes, size);
}

/* The length of the escape sequence at `text`, including the parameters, which must go too. */
static size_t escape_length(const char *text, size_t length)
{
    if (length < 2 || (unsigned char)text[1] >= 0x80)
        return 1;
    size_t at = 2;
    if (text[1] == '[') {
        while (at < length && text[at] >= 0x20 && text[at] < 0x40)
            at++;
        return MIN(at + 1, length);
    }
    if (!strchr("]PX^_", text[1]))
        return 2;
    while (at < length && text[at] != '\a' && text[at] != ESCAPE)
        at++;
    return at;
}

static bool is_control(unsigned character)
{
    return character < 0x20 || (character >= 0x7f && character < 0xa0) || character == 0x200e ||
           character == 0x200f || (character >= 0x2028 && character <= 0x202e) ||
           (character >= 0x2066 && character <= 0x2069);
}

char *utf8_clean_bytes(const char *text, size_t length)
{
    size_t at = 0;
    while (at < length && text[at] >= ' ' && text[at] <= '~' && at + 4 <= UTF8_MAX_CLEAN_LENGTH)
        at++;
    struct buffer clean = {0};
    buffer_add_bytes(&clean, text, at);
    while (at < length && clean.length + 4 <= UTF8_MAX_CLEAN_LENGTH) {
        unsigned character = 0;
        size_t size = utf8_decode(text + at, length - at, &character);
        if (character == ESCAPE)
            size = escape_length(text + at, length - at);
        else if (character == '\t' || character == '\n')
            buffer_add(&clean, " ");
        else if (!is_control(character))
            utf8_append(&clean, character);
        at += size;
    }
    return buffer_detach(&clean);
}

char *utf8_clean(const char *text)
{
    return text ? utf8_clean_bytes(text, strlen(text)) : NULL;
}

char *utf8_clean_lines(const char *text)
{
    struct buffer clean = {0};
    while (*text) {
        size_t length = strcspn(text, "\n");
        char *line = utf8_clean_bytes(text, length);
        buffer_format(&clean, "%s\n", line);
        free(line);
        text += length + (text[length] == '\n');
    }
    return buffer_detach(&clean);
}

/* Returns how many bytes of `text` fit into `limit` columns, and sets `*width` to their width. */
static size_t measure(const char *text, int limit, int *width)
{
    size_t length = strlen(text);
    size_t at = 0;
    for (*width = 0; at < length;) {
        unsigned character = 0;
        size_t size = utf8_decode(text + at, length - at, &character);
        int columns = character < 0x80 ? 1 : wcwidth((wchar_t)character);
        columns = columns < 0 ? 1 : columns;
        if (*width + columns > limit)
            break;
        *width += columns;
        at += size;
    }
    return at;
}

int utf8_width(const char *text)
{
    int width = 0;
    measure(text, 1 << 30, &width);
    return width;
}

size_t utf8_fit(const char *text, int columns)
{
    int width = 0;
    return measure(text, columns, &width);
}
