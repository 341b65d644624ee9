#include "gpufind/transport/frames.h"

#include <stdio.h>
#include <string.h>

#include "gpufind/base/units.h"

struct frames frames_new(struct sections *output)
{
    return (struct frames){.token = text_random(), .output = output};
}

void frames_add_script(const struct frames *frames, const char *script, struct buffer *input)
{
    /* `wait` clears the last script from the job table of a shell that stays open all day. */
    buffer_format(input,
                  "wait\n"
                  "{\n"
                  "section() { printf '\\n%%s %%s\\n' %s \"$1\"; }\n"
                  "script() {\n",
                  frames->token.text);
    buffer_add(input, script);
    buffer_add(input, "\n}\n"
                      "section begin; script; section end\n"
                      "} </dev/null &\n");
}

static void start_part(struct frames *frames, const char *name, size_t length)
{
    snprintf(frames->name, sizeof frames->name, "%.*s", (int)length, name);
    frames->name[strcspn(frames->name, "\r")] = '\0';
    frames->begun = frames->begun || text_equal(frames->name, "begin");
    if (frames->begun && text_starts(frames->name, SECTIONS_PART_PREFIX)) {
        /* Record the marker at once, because it proves that the previous part is complete. */
        sections_add(frames->output, frames->name, "", 0);
        frames->enough = frames->optional = false;
    }
    frames->optional = frames->optional || (frames->begun && text_equal(frames->name, "optional"));
    frames->enough =
        frames->enough || frames->optional || (frames->begun && text_equal(frames->name, "enough"));
    frames->finished = frames->begun && text_equal(frames->name, "end");
}

void frames_read(struct frames *frames, struct buffer *received)
{
    struct label marker = units_label("\n%s ", frames->token.text);
    size_t marker_length = strlen(marker.text);
    while (!frames->finished && received->length > frames->searched) {
        const char *start = received->data;
        const char *end = start + received->length;
        const char *found = memmem(start + frames->searched, received->length - frames->searched,
                                   marker.text, marker_length);
        if (!found) {
            frames->searched = received->length - MIN(received->length, marker_length);
            return;
        }
        const char *name = found + marker_length;
        const char *newline = memchr(name, '\n', (size_t)(end - name));
        if (!newline)
            return;
        if (frames->begun)
            sections_add(frames->output, frames->name, start, (size_t)(found - start));
        start_part(frames, name, (size_t)(newline - name));
        frames->consumed += (size_t)(newline + 1 - start);
        frames->searched = 0;
        buffer_drop_front(received, (size_t)(newline + 1 - start));
    }
}
