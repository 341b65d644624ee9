/* Whole files, and where the user's files live. */
#ifndef GPUFIND_BASE_FILE_H
#define GPUFIND_BASE_FILE_H

#include <stdio.h>

#include "gpufind/base/buffer.h"
#include "gpufind/base/error.h"

/* "-" is not special. Fails for a file of more than `limit` bytes. */
bool file_read(const char *path, size_t limit, struct buffer *content, struct error *error);
bool file_read_descriptor(int fd, size_t limit, struct buffer *content, struct error *error);
/* As file_read, but "-" is standard input. */
bool file_read_argument(const char *path, size_t limit, struct buffer *content,
                        struct error *error);
/* As file_read for a regular file of the user's own; anything else counts as missing. */
bool file_read_own(const char *path, size_t limit, struct buffer *content);

bool file_write_all(int fd, const char *bytes, size_t length);
/* Readers see the old content or the new. The file and any new folders are private to the user. */
bool file_replace(const char *path, const char *content, struct error *error);
bool file_make_parents(const char *path, struct error *error);
bool file_exists(const char *path);

/* $variable/gpufind/name, or ~/fallback/gpufind/name. */
char *file_user_path(const char *variable, const char *fallback, const char *name);
char *file_cache_path(const char *kind, const char *key);
/* The program's path by $PATH, or NULL. */
char *file_find_program(const char *name);

/* The account that runs this program, by the password database, which ssh prefers to $HOME. */
const char *account_name(void);
const char *account_home(void);

#endif
