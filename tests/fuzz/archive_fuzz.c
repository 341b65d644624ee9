#include "gpufind/base/text.h"
#include "gpufind/sync/archive.h"

#include "fuzz.h"

enum { BLOCK = 512, CHECKSUM = 148, CHECKSUM_LENGTH = 8 };

/* How far below the top the path ends; negative if it ever climbs above. */
static long depth_of(const char *path)
{
    struct strings parts = {0};
    strings_split(&parts, path, "/");
    long depth = path[0] == '/' ? -1 : 0;
    for (size_t i = 0; i < parts.count && depth >= 0; i++)
        depth += text_equal(parts.items[i], "..") ? -1 : !text_equal(parts.items[i], ".");
    strings_free(&parts);
    return depth;
}

static bool begin(void *context, const struct member *member, struct error *error)
{
    (void)error;
    bool *is_open = context;
    assert(!*is_open && member->mode <= 0777);
    *is_open = true;
    char *safe = archive_safe_path(member->path);
    assert(!safe || depth_of(safe) >= 0);
    if (safe && *safe && archive_link_is_safe(safe, member->target)) {
        char *reached = xformat("%s/../%s", safe, member->target);
        assert(member->target[0] != '/' && depth_of(reached) >= 0);
        free(reached);
    }
    free(safe);
    return true;
}

static bool add(void *is_open, const char *bytes, size_t length, struct error *error)
{
    (void)bytes, (void)error;
    assert(*(bool *)is_open && length > 0);
    return true;
}

static bool end(void *is_open, struct error *error)
{
    (void)error;
    assert(*(bool *)is_open);
    *(bool *)is_open = false;
    return true;
}

/* Without right checksums, hardly any changed header would be read. */
static void mend_checksums(char *bytes, size_t size)
{
    for (char *block = bytes; block + BLOCK <= bytes + size; block += BLOCK) {
        if (block[CHECKSUM] != '0')
            continue;
        memset(block + CHECKSUM, ' ', CHECKSUM_LENGTH);
        unsigned total = 0;
        for (size_t i = 0; i < BLOCK; i++)
            total += (unsigned char)block[i];
        memcpy(block + CHECKSUM, units_label("%07o", total).text, CHECKSUM_LENGTH);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *bytes = memcpy(xcalloc(size + 1, 1), data, size);
    mend_checksums(bytes, size);
    bool is_open = false;
    struct archive archive = {.handler = {&is_open, begin, add, end}};
    size_t piece = size % 700 + 1;
    bool valid = true;
    for (size_t at = 0; valid && at < size; at += piece)
        valid = archive_feed(&archive, bytes + at, MIN(piece, size - at), &(struct error){0});
    assert(!(archive.at_end && is_open));
    archive_free(&archive);
    free(bytes);
    return 0;
}
