#include "gpufind/base/prefix.h"

enum { MAX_LINE = 1 << 16 };

void prefix_lines(struct buffer *raw, const char *prefix, bool has_ended, struct buffer *marked)
{
    size_t start = 0;
    for (size_t at = 0; at < raw->length; at++) {
        char character = raw->data[at];
        bool ends_line = character == '\n' || (character == '\r' && raw->data[at + 1] != '\n');
        bool is_cut = at + 1 - start == MAX_LINE || (has_ended && at + 1 == raw->length);
        if (!ends_line && !is_cut)
            continue;
        buffer_add(marked, prefix);
        buffer_add_bytes(marked, raw->data + start, at + 1 - start);
        buffer_add(marked, ends_line ? "" : "\n");
        start = at + 1;
    }
    buffer_drop_front(raw, start);
}
