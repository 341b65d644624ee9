/* The SSH wire format, in which keys and the agent's messages are written. */
#ifndef GPUFIND_TRANSPORT_WIRE_H
#define GPUFIND_TRANSPORT_WIRE_H

#include <stdbool.h>

#include "gpufind/base/buffer.h"

/* Bytes that are still to be read. */
struct wire {
    const unsigned char *at;
    size_t left;
};

struct wire wire_of(const struct buffer *buffer);
/* Consumes a string: four bytes of length, then the content. False if `from` ends too early. */
bool wire_read_string(struct wire *from, struct wire *string);
void wire_add_number(struct buffer *to, size_t number);
void wire_add_string(struct buffer *to, const void *bytes, size_t length);
/* Adds the bytes that `base64` stands for. False if it is not base64. */
bool wire_decode(const char *base64, struct buffer *to);

#endif
