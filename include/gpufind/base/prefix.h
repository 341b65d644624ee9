/* Marks each line of a stream with where it comes from. */
#ifndef GPUFIND_BASE_PREFIX_H
#define GPUFIND_BASE_PREFIX_H

#include <stdbool.h>

#include "gpufind/base/buffer.h"

/*
 * Moves the whole lines of `raw` to `marked`, each after `prefix`. A carriage return ends a line
 * too. What is left waits for its end, unless it is very long or the stream `has_ended`.
 */
void prefix_lines(struct buffer *raw, const char *prefix, bool has_ended, struct buffer *marked);

#endif
