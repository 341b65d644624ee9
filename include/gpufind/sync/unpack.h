/* Writes an archive's members below one folder. No link is followed on the way there. */
#ifndef GPUFIND_SYNC_UNPACK_H
#define GPUFIND_SYNC_UNPACK_H

#include "gpufind/base/text.h"
#include "gpufind/base/units.h"
#include "gpufind/sync/archive.h"

/* The members of one kind that were not written. */
struct omissions {
    long count;
    char *first;
};

/* Set the first three members, and leave the rest zero. */
struct unpacker {
    int top;            /* the folder, which stays the caller's to close */
    const char *prefix; /* a folder below it for all members, or "" */
    bool overwrites;

    long files, bytes;
    struct omissions existing, unsafe;

    /* The file under way. It gets its name once it is whole. */
    char *path;
    int folder, fd;
    struct label draft;
    long modified;
};

struct archive_handler unpack_handler(struct unpacker *unpacker);
/* Removes a file that was cut off. */
void unpack_abandon(struct unpacker *unpacker);
void unpack_free(struct unpacker *unpacker);

#endif
