#include "gpufind/base/encoding.h"

#include <errno.h>
#include <iconv.h>
#include <string.h>

#include "gpufind/base/buffer.h"

/* Our files begin with an ASCII character, so a zero byte reveals UTF-16 that has no mark. */
static const char *wide_encoding(const unsigned char *bytes, size_t length)
{
    if (length >= 4 && memcmp(bytes, "\xff\xfe\0\0", 4) == 0)
        return "UTF-32LE";
    if (length < 2)
        return NULL;
    if ((bytes[0] == 0xff && bytes[1] == 0xfe) || (bytes[0] != 0 && bytes[1] == 0))
        return "UTF-16LE";
    if ((bytes[0] == 0xfe && bytes[1] == 0xff) || (bytes[0] == 0 && bytes[1] != 0))
        return "UTF-16BE";
    return NULL;
}

static bool convert(const char *encoding, struct buffer *text)
{
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((long)converter == -1)
        return false;
    char *in = text->data;
    size_t in_left = text->length;
    size_t room = 2 * text->length;
    char *converted = xcalloc(room + 1, 1);
    char *out = converted;
    bool whole = iconv(converter, &in, &in_left, &out, &room) != (size_t)-1;
    iconv_close(converter);
    buffer_clear(text);
    buffer_add_bytes(text, converted, (size_t)(out - converted));
    free(converted);
    return whole;
}

static void unify_line_endings(char *text)
{
    char *out = text;
    for (const char *in = text; *in; in++) {
        if (*in != '\r')
            *out++ = *in;
        else if (in[1] != '\n' && !(in[1] == '\r' && in[2] == '\n'))
            *out++ = '\n';
    }
    *out = '\0';
}

char *encoding_to_text(const char *bytes, size_t length, struct error *error)
{
    struct buffer text = {0};
    buffer_add_bytes(&text, bytes, length);
    const char *encoding = wide_encoding((const unsigned char *)bytes, length);
    if ((encoding && !convert(encoding, &text)) || strlen(text.data) != text.length) {
        buffer_clear(&text);
        error_set(error, "this is not a text file; save it as UTF-8");
        return NULL;
    }
    while (strncmp(text.data, "\xef\xbb\xbf", 3) == 0)
        buffer_drop_front(&text, 3);
    unify_line_endings(text.data);
    return buffer_detach(&text);
}
