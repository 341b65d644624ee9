/*
 * Divides a script's output with markers that hold a random token, so that neither start-up noise
 * nor remote text can be mistaken for a marker.
 */
#ifndef GPUFIND_TRANSPORT_FRAMES_H
#define GPUFIND_TRANSPORT_FRAMES_H

#include "gpufind/base/buffer.h"
#include "gpufind/base/sections.h"
#include "gpufind/base/text.h"

struct frames {
    struct token token;
    struct sections *output;
    char name[32];   /* of the section being received */
    size_t searched; /* received bytes already known to hold no marker */
    size_t consumed;
    bool begun, finished;
    bool enough;   /* the output so far is usable, should the rest fail */
    bool optional; /* as `enough`, and the rest is not worth a long wait */
};

struct frames frames_new(struct sections *output);
/* Adds the shell text that runs `script` between the first marker and the last. */
void frames_add_script(const struct frames *frames, const char *script, struct buffer *input);
/* Moves each complete section from `received` to the output. */
void frames_read(struct frames *frames, struct buffer *received);

#endif
