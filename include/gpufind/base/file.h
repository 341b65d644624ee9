/* Reading and writing whole files, and the paths of the user's files. */
#ifndef GPUFIND_BASE_FILE_H
#define GPUFIND_BASE_FILE_H

#include <stdio.h>

#include "gpufind/base/buffer.h"
#include "gpufind/base/error.h"
#include "gpufind/base/text.h"

/* Fails if the file has more than `limit` bytes. The path "-" is an ordinary file name here. */
bool file_read(const char *path, size_t limit, struct buffer *content, struct error *error);
bool file_read_descriptor(int fd, size_t limit, struct buffer *content, struct error *error);
/* Like file_read, but "-" is standard input. */
bool file_read_argument(const char *path, size_t limit, struct buffer *content,
                        struct error *error);
/* Like file_read, but fails unless `path` is a regular file that the user owns. */
bool file_read_own(const char *path, size_t limit, struct buffer *content);

bool file_write_all(int fd, const char *bytes, size_t length);
/* Replaces the file atomically. The file and any new folders are private to the user. */
bool file_replace(const char *path, const char *content, struct error *error);
/* As file_replace but cheaper, for a file that may as well be empty after a power cut. */
bool file_replace_cached(const char *path, const char *content);
bool file_make_parents(const char *path, struct error *error);
bool file_exists(const char *path);
/* A value that changes when the file is made, written, replaced, removed or given a new mode. */
struct token file_stamp(const char *path);

/* The rest of `path`, "" or "/a/b", if it is `folder` or lies below it; otherwise NULL. */
const char *file_path_below(const char *path, const char *folder);
/* The names in `path` other than ".", with a slash between each two and none at either end. */
char *file_path_tidy(const char *path);

/* $variable/gpufind/name, or ~/fallback/gpufind/name unless $variable is an absolute path. */
char *file_user_path(const char *variable, const char *fallback, const char *name);
char *file_cache_path(const char *kind, const char *key);
/* Searches $PATH for the program. Returns its path, or NULL. */
char *file_find_program(const char *name);

/* A path that leads to this program's file, perhaps through links. */
char *file_own_link(void);
/* The real path of this program, which was `called` so; or NULL. */
char *file_own_program(const char *called);

/* The current user's name and home. As in ssh, the password database comes before $HOME. */
const char *account_name(void);
const char *account_home(void);

#endif
