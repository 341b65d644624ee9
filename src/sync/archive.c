#include "gpufind/sync/archive.h"

#include <limits.h>
#include <string.h>

#include "gpufind/base/strings.h"
#include "gpufind/base/text.h"

enum { BLOCK = 512, MAX_DETAILS = 1 << 20 };

struct header {
    char name[100], mode[8], uid[8], gid[8], size[12], modified[12], checksum[8], type, target[100];
    char magic[6], version[2], user[32], group[32], major[8], minor[8], prefix[155];
};

/* Octal, or after a set top bit binary. -1 if it is negative or too large. */
static long read_number(const char *field, size_t length)
{
    bool binary = (unsigned char)field[0] & 0x80;
    long number = 0;
    size_t at = binary;
    while (!binary && at < length && field[at] == ' ')
        at++;
    for (; at < length && (binary || (field[at] >= '0' && field[at] <= '7')); at++) {
        if (number > LONG_MAX >> 9)
            return -1;
        number = binary ? number << 8 | (unsigned char)field[at] : number << 3 | (field[at] - '0');
    }
    return binary && (unsigned char)field[0] != 0x80 ? -1 : number;
}

static long sum(const char *bytes, size_t length)
{
    long total = 0;
    for (size_t i = 0; i < length; i++)
        total += (unsigned char)bytes[i];
    return total;
}

static bool describes_next(char type)
{
    return type && strchr("LKxg", type);
}

static bool damaged(struct error *error)
{
    return error_set(error, "the archive is damaged");
}

/* Each is "LENGTH KEY=VALUE\n". */
static bool read_pax_records(struct archive *archive, struct error *error)
{
    const char *text = buffer_text(&archive->details);
    for (size_t at = 0; at < archive->details.length;) {
        size_t digits = strspn(text + at, TEXT_DIGITS);
        size_t length = digits > 0 && digits < 9 ? strtoul(text + at, NULL, 10) : 0;
        if (length < digits + 2 || length > archive->details.length - at)
            return damaged(error);
        char *record = xstrndup(text + at + digits + 1, length - digits - 2);
        if (text_starts(record, "path=")) {
            alloc_replace(&archive->long_path, xstrdup(record + strlen("path=")));
        } else if (text_starts(record, "linkpath=")) {
            alloc_replace(&archive->long_target, xstrdup(record + strlen("linkpath=")));
        } else if (text_starts(record, "size=")) {
            archive->long_size = strtol(record + strlen("size="), NULL, 10);
            archive->has_long_size = true;
        }
        free(record);
        at += length;
    }
    return true;
}

static bool end_content(struct archive *archive, struct error *error)
{
    if (!describes_next(archive->type))
        return archive->handler.end(archive->handler.context, error);
    bool valid = archive->type != 'x' || read_pax_records(archive, error);
    if (archive->type == 'L' || archive->type == 'K')
        alloc_replace(archive->type == 'L' ? &archive->long_path : &archive->long_target,
                      buffer_detach(&archive->details));
    buffer_clear(&archive->details);
    return valid;
}

static enum member_kind kind_of(char type)
{
    switch (type) {
    case '\0':
    case '0':
    case '7':
        return MEMBER_FILE;
    case '1':
        return MEMBER_HARD_LINK;
    case '2':
        return MEMBER_SYMLINK;
    case '5':
        return MEMBER_FOLDER;
    default:
        return MEMBER_OTHER;
    }
}

static bool begin_member(struct archive *archive, const struct header *header, struct error *error)
{
    bool has_prefix = memcmp(header->magic, "ustar", sizeof header->magic) == 0 && *header->prefix;
    char *path = xformat("%.*s%s%.100s", has_prefix ? (int)sizeof header->prefix : 0,
                         header->prefix, has_prefix ? "/" : "", header->name);
    char *target = xformat("%.100s", header->target);
    struct member member = {.kind = kind_of(header->type),
                            .path = text_or(archive->long_path, path),
                            .target = text_or(archive->long_target, target),
                            .mode = (unsigned)read_number(header->mode, sizeof header->mode) & 0777,
                            .modified = read_number(header->modified, sizeof header->modified)};
    bool begun = archive->handler.begin(archive->handler.context, &member, error);
    alloc_replace(&archive->long_path, NULL);
    alloc_replace(&archive->long_target, NULL);
    archive->has_long_size = false;
    free(target);
    free(path);
    return begun;
}

static bool read_header(struct archive *archive, struct error *error)
{
    struct header header;
    memcpy(&header, archive->header.data, sizeof header);
    long total = sum(archive->header.data, BLOCK);
    buffer_clear(&archive->header);
    archive->at_end = total == 0;
    if (archive->at_end)
        return true;
    total += ' ' * (long)sizeof header.checksum - sum(header.checksum, sizeof header.checksum);
    bool is_member = !describes_next(header.type);
    long size = is_member && archive->has_long_size ? archive->long_size
                                                    : read_number(header.size, sizeof header.size);
    if (total != read_number(header.checksum, sizeof header.checksum) || size < 0 ||
        (!is_member && size > MAX_DETAILS))
        return damaged(error);
    archive->type = header.type;
    archive->left = (size_t)size;
    archive->padding = (BLOCK - archive->left % BLOCK) % BLOCK;
    return (!is_member || begin_member(archive, &header, error)) &&
           (size > 0 || end_content(archive, error));
}

static bool read_content(struct archive *archive, const char *bytes, size_t length,
                         struct error *error)
{
    archive->left -= length;
    if (describes_next(archive->type))
        buffer_add_bytes(&archive->details, bytes, length);
    else if (!archive->handler.add(archive->handler.context, bytes, length, error))
        return false;
    return archive->left > 0 || end_content(archive, error);
}

bool archive_feed(struct archive *archive, const char *bytes, size_t length, struct error *error)
{
    bool valid = true;
    for (size_t used = 0; valid && length > 0; bytes += used, length -= used) {
        if (archive->left > 0) {
            used = MIN(length, archive->left);
            valid = read_content(archive, bytes, used, error);
        } else if (archive->padding > 0) {
            used = MIN(length, archive->padding);
            archive->padding -= used;
        } else {
            used = MIN(length, BLOCK - archive->header.length);
            buffer_add_bytes(&archive->header, bytes, used);
            archive->at_end = false;
            valid = archive->header.length < BLOCK || read_header(archive, error);
        }
    }
    return valid;
}

void archive_free(struct archive *archive)
{
    buffer_clear(&archive->header);
    buffer_clear(&archive->details);
    free(archive->long_path);
    free(archive->long_target);
}

char *archive_safe_path(const char *path)
{
    struct strings parts = {0};
    strings_split(&parts, path, "/");
    struct buffer safe = {0};
    for (size_t i = 0; i < parts.count; i++)
        if (!text_equal(parts.items[i], "."))
            buffer_item(&safe, "/", "%s", parts.items[i]);
    char *result = buffer_detach(&safe);
    if (path[0] == '/' || strings_contain(&parts, ".."))
        alloc_replace(&result, NULL);
    strings_free(&parts);
    return result;
}

/* A ".." after a name could climb from wherever that name leads, so only leading ones count. */
bool archive_link_is_safe(const char *path, const char *target)
{
    const char *rest = target;
    for (const char *slash = strchr(path, '/');
         slash && (text_starts(rest, "../") || text_equal(rest, ".."));
         slash = strchr(slash + 1, '/'))
        rest += rest[2] ? 3 : 2;
    char *safe = archive_safe_path(rest);
    bool is_safe = safe && *target;
    free(safe);
    return is_safe;
}
