/* Decoding of text files, whichever encoding and line endings an editor saved them with. */
#ifndef GPUFIND_BASE_ENCODING_H
#define GPUFIND_BASE_ENCODING_H

#include "gpufind/base/error.h"

/*
 * Returns the text as UTF-8 with Unix line endings and no byte-order mark, or NULL if the bytes are
 * not text. Also reads UTF-16 in either byte order, with or without a mark.
 */
char *encoding_to_text(const char *bytes, size_t length, struct error *error);

#endif
