/* Marks a script's output with a random token, so that no noise or remote text can pass for it. */
#ifndef GPUFIND_TRANSPORT_FRAMES_H
#define GPUFIND_TRANSPORT_FRAMES_H

#include "gpufind/base/buffer.h"
#include "gpufind/base/sections.h"
#include "gpufind/base/text.h"

struct frames {
    struct token token;
    struct sections *output;
    char name[32];   /* of the part being received */
    size_t searched; /* bytes of the stream that hold no marker */
    size_t consumed;
    bool begun, finished;
    bool enough;   /* what has come will do, should the rest fail */
    bool optional; /* and the rest is not worth a long wait */
};

struct frames frames_new(struct sections *output);
/* Adds the shell text that runs `script` between the first marker and the last. */
void frames_add_script(const struct frames *frames, const char *script, struct buffer *input);
/* Moves each whole part from `received` to the output. */
void frames_read(struct frames *frames, struct buffer *received);

#endif
