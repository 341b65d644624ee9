#include "gpufind/transport/wire.h"

#include <openssl/evp.h>
#include <string.h>

#include "gpufind/base/text.h"

struct wire wire_of(const struct buffer *buffer)
{
    return (struct wire){(const unsigned char *)buffer_text(buffer), buffer->length};
}

bool wire_read_string(struct wire *from, struct wire *string)
{
    if (from->left < 4)
        return false;
    size_t length = 0;
    for (size_t i = 0; i < 4; i++)
        length = length << 8U | from->at[i];
    if (length > from->left - 4)
        return false;
    *string = (struct wire){from->at + 4, length};
    *from = (struct wire){from->at + 4 + length, from->left - 4 - length};
    return true;
}

void wire_add_number(struct buffer *to, size_t number)
{
    for (unsigned shift = 32; shift > 0; shift -= 8)
        buffer_add_bytes(to, &(unsigned char){(unsigned char)(number >> (shift - 8))}, 1);
}

void wire_add_string(struct buffer *to, const void *bytes, size_t length)
{
    wire_add_number(to, length);
    buffer_add_bytes(to, bytes, length);
}

bool wire_decode(const char *base64, struct buffer *to)
{
    size_t length = strlen(base64);
    unsigned char *bytes = xcalloc(length + 1, 1);
    /* EVP_DecodeBlock counts the padding as bytes. */
    int count = EVP_DecodeBlock(bytes, (const unsigned char *)base64, (int)length) -
                text_ends(base64, "=") - text_ends(base64, "==");
    if (count > 0)
        buffer_add_bytes(to, bytes, (size_t)count);
    free(bytes);
    return count > 0;
}
