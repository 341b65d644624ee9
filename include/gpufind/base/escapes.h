/* Makes a program's output safe for a terminal, while its colours and progress bars still work. */
#ifndef GPUFIND_BASE_ESCAPES_H
#define GPUFIND_BASE_ESCAPES_H

#include "gpufind/base/buffer.h"

/*
 * Moves `raw` to `safe`, without the control characters and escape sequences that could do more
 * than draw. An unfinished sequence or character at the end stays in `raw`, for the next call.
 */
void escapes_filter(struct buffer *raw, struct buffer *safe);

#endif
