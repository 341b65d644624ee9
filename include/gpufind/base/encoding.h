/* Text files as editors save them. */
#ifndef GPUFIND_BASE_ENCODING_H
#define GPUFIND_BASE_ENCODING_H

#include "gpufind/base/error.h"

/*
 * The text as UTF-8 with Unix line endings and no byte-order mark. Reads UTF-16 in either byte
 * order, with or without a mark. NULL where the bytes are not text.
 */
char *encoding_to_text(const char *bytes, size_t length, struct error *error);

#endif
