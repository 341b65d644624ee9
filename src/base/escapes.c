#include "gpufind/base/escapes.h"

#include <string.h>

#include "gpufind/base/utf8.h"

enum { MAX_SEQUENCE = 64, MAX_CHARACTER = 4, REPLACEMENT = 0xFFFD };

/*
 * Passes a sequence that sets colours, erases in the line or moves up. Of any other only the escape
 * itself is dropped, so that the rest shows as text. Returns the bytes taken; 0 to wait for more.
 */
static size_t pass_sequence(const char *text, size_t length, struct buffer *safe)
{
    if (length == 1)
        return 0;
    if (text[1] != '[')
        return 1;
    size_t end = 2;
    while (end < length && end < MAX_SEQUENCE && text[end] && strchr("0123456789;:?", text[end]))
        end++;
    if (end == length)
        return 0;
    if (text[end] < '@' || text[end] > '~')
        return 1;
    if (strchr("mKA", text[end]) && !memchr(text, '?', end))
        buffer_add_bytes(safe, text, end + 1);
    return end + 1;
}

static size_t pass_character(const char *text, size_t length, struct buffer *safe)
{
    unsigned character = 0;
    size_t taken = utf8_decode(text, length, &character);
    bool may_be_cut = character == REPLACEMENT && taken == 1 && length < MAX_CHARACTER &&
                      (unsigned char)text[0] >= 0xC0 && !memchr(text, '\n', length);
    if (may_be_cut)
        return 0;
    bool is_control = character < ' ' || (character >= 0x7F && character < 0xA0);
    if (!is_control || (character && character < ' ' && strchr("\n\r\t\b", (int)character)))
        utf8_append(safe, character);
    return taken;
}

void escapes_filter(struct buffer *raw, struct buffer *safe)
{
    size_t at = 0;
    for (size_t taken = 1; taken > 0 && at < raw->length; at += taken)
        taken = (raw->data[at] == '\033' ? pass_sequence : pass_character)(raw->data + at,
                                                                           raw->length - at, safe);
    buffer_drop_front(raw, at);
}
