#include "gpufind/transport/settings/ssh_patterns.h"

#include <fnmatch.h>
#include <string.h>

#include "gpufind/base/buffer.h"

bool ssh_patterns_match(const struct strings *patterns, const char *name)
{
    bool matched = false;
    for (size_t i = 0; i < patterns->count; i++) {
        const char *pattern = patterns->items[i];
        bool negated = pattern[0] == '!';
        struct buffer escaped = {0}; /* ssh has no [classes], and writes ports as [host]:22 */
        for (const char *at = pattern + negated; *at; at++) {
            buffer_add(&escaped, strchr("[\\", *at) ? "\\" : "");
            buffer_add_bytes(&escaped, at, 1);
        }
        bool matches = fnmatch(buffer_text(&escaped), name, 0) == 0;
        buffer_clear(&escaped);
        if (matches && negated)
            return false;
        matched = matched || matches;
    }
    return matched;
}
