/* Reads tar archives (ustar, GNU and pax) as they arrive. Nothing in them is trusted. */
#ifndef GPUFIND_SYNC_ARCHIVE_H
#define GPUFIND_SYNC_ARCHIVE_H

#include "gpufind/base/buffer.h"
#include "gpufind/base/error.h"

enum member_kind { MEMBER_FILE, MEMBER_FOLDER, MEMBER_SYMLINK, MEMBER_HARD_LINK, MEMBER_OTHER };

struct member {
    enum member_kind kind;
    const char *path, *target; /* as the archive has them */
    unsigned mode;
    long modified;
};

/* For each member: `begin`, then `add` for each piece of its content, then `end`. */
struct archive_handler {
    void *context;
    bool (*begin)(void *context, const struct member *member, struct error *error);
    bool (*add)(void *context, const char *bytes, size_t length, struct error *error);
    bool (*end)(void *context, struct error *error);
};

/* Set `handler`, and leave the rest zero. */
struct archive {
    struct archive_handler handler;
    struct buffer header;
    char type;             /* of the last header */
    size_t left, padding;  /* of the content that follows it */
    struct buffer details; /* the content of a header that describes the next one */
    char *long_path, *long_target;
    long long_size;
    bool has_long_size;
    bool at_end; /* the last block marked an archive's end; another archive may follow */
};

bool archive_feed(struct archive *archive, const char *bytes, size_t length, struct error *error);
void archive_free(struct archive *archive);

/* The path without "." and empty parts. NULL if it is absolute or has a "..". */
char *archive_safe_path(const char *path);
/* Whether a link at the safe `path` stays below the top, wherever other such links lead. */
bool archive_link_is_safe(const char *path, const char *target);

#endif
