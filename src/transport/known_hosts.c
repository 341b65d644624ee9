/* The plain SHA-1 calls can resume from a saved state without allocating; EVP cannot. */
#include "gpufind/transport/known_hosts.h"

#define OPENSSL_SUPPRESS_DEPRECATED
#include <fcntl.h>
#include <openssl/evp.h>
#include <openssl/rand.h>
#include <openssl/sha.h>
#include <pthread.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "gpufind/base/file.h"
#include "gpufind/base/lookup.h"
#include "gpufind/base/text.h"
#include "gpufind/transport/settings/ssh_patterns.h"

#define HASH_PREFIX "|1|"

enum { FILE_LIMIT = 64 << 20, HASH_SIZE = SHA_DIGEST_LENGTH, ENCODED_HASH_SIZE = 28 };

enum marker { MARKER_NONE, MARKER_REVOKED, MARKER_AUTHORITY };

/* HMAC-SHA1 with the salt already absorbed, which halves the work for each host and line. */
struct salted {
    SHA_CTX inner, outer;
};

struct entry {
    enum marker marker;
    const char *type;
    const char *key;
    const char *names; /* NULL for a hashed line */
    struct salted salted;
    unsigned char hash[HASH_SIZE];
};

struct key_file {
    char *text;
    struct entry *entries;
    size_t count;
    struct stat status;
};

struct known_hosts {
    pthread_mutex_t lock;
    struct lookup by_path;
    struct key_file *files;
    size_t count;
};

static void absorb_salt(SHA_CTX *state, const unsigned char salt[HASH_SIZE], unsigned char pad)
{
    unsigned char block[SHA_CBLOCK];
    for (size_t i = 0; i < sizeof block; i++)
        block[i] = i < HASH_SIZE ? salt[i] ^ pad : pad;
    SHA1_Init(state);
    SHA1_Update(state, block, sizeof block);
}

static void prepare(struct salted *salted, const unsigned char salt[HASH_SIZE])
{
    absorb_salt(&salted->inner, salt, 0x36);
    absorb_salt(&salted->outer, salt, 0x5c);
}

static void hash_name(const struct salted *salted, const char *name, unsigned char hash[HASH_SIZE])
{
    SHA_CTX state = salted->inner;
    SHA1_Update(&state, name, strlen(name));
    SHA1_Final(hash, &state);
    state = salted->outer;
    SHA1_Update(&state, hash, HASH_SIZE);
    SHA1_Final(hash, &state);
}

static bool read_hashed(const char *names, struct entry *entry)
{
    const unsigned char *encoded = (const unsigned char *)names + strlen(HASH_PREFIX);
    unsigned char salt[HASH_SIZE + 1];
    unsigned char hash[HASH_SIZE + 1];
    if (strlen(names) != strlen(HASH_PREFIX) + ENCODED_HASH_SIZE + 1 + ENCODED_HASH_SIZE ||
        EVP_DecodeBlock(salt, encoded, ENCODED_HASH_SIZE) < HASH_SIZE ||
        EVP_DecodeBlock(hash, encoded + ENCODED_HASH_SIZE + 1, ENCODED_HASH_SIZE) < HASH_SIZE)
        return false;
    prepare(&entry->salted, salt);
    memcpy(entry->hash, hash, HASH_SIZE);
    return true;
}

static void read_entry(struct key_file *file, char *line)
{
    struct entry entry = {0};
    char *rest = NULL;
    char *names = strtok_r(line, " \t", &rest);
    if (text_equal(names, "@revoked") || text_equal(names, "@cert-authority")) {
        entry.marker = text_equal(names, "@revoked") ? MARKER_REVOKED : MARKER_AUTHORITY;
        names = strtok_r(NULL, " \t", &rest);
    }
    if (!names || strchr("#@", names[0]))
        return;
    entry.type = strtok_r(NULL, " \t", &rest);
    entry.key = strtok_r(NULL, " \t", &rest);
    entry.names = text_starts(names, HASH_PREFIX) ? NULL : text_lower(names);
    if (entry.key && (entry.names || read_hashed(names, &entry)))
        *APPEND(file->entries, file->count) = entry;
}

static void key_file_free(struct key_file *file)
{
    free(file->entries);
    free(file->text);
    *file = (struct key_file){0};
}

static void refresh(struct key_file *file, const char *path)
{
    struct stat now = {0};
    stat(path, &now);
    if (now.st_ino == file->status.st_ino && now.st_size == file->status.st_size &&
        now.st_mtime == file->status.st_mtime)
        return;
    key_file_free(file);
    file->status = now;
    struct buffer content = {0};
    struct error unused;
    file_read(path, FILE_LIMIT, &content, &unused);
    char *rest = file->text = buffer_detach(&content);
    for (char *line; (line = text_next_line(&rest));)
        read_entry(file, line);
}

static bool entry_matches(const struct entry *entry, const char *name)
{
    if (!entry->names) {
        unsigned char hash[HASH_SIZE];
        hash_name(&entry->salted, name, hash);
        return memcmp(hash, entry->hash, HASH_SIZE) == 0;
    }
    if (!strstr(entry->names, name) && !strpbrk(entry->names, "*?"))
        return false;
    struct strings patterns = {0};
    strings_split(&patterns, entry->names, ",");
    bool matches = ssh_patterns_match(&patterns, name);
    strings_free(&patterns);
    return matches;
}

static void search(const struct key_file *file, const char *path, const char *name,
                   struct host_keys *found)
{
    for (size_t i = 0; i < file->count; i++) {
        const struct entry *entry = &file->entries[i];
        if (!entry_matches(entry, name))
            continue;
        if (entry->marker == MARKER_REVOKED) {
            strings_add(&found->revoked, entry->key);
        } else if (entry->marker == MARKER_AUTHORITY) {
            found->has_authority = true;
        } else {
            strings_add(&found->keys, entry->key);
            strings_add_once(&found->types, entry->type);
            if (!found->file)
                found->file = xstrdup(path);
        }
    }
}

void known_hosts_find(struct known_hosts *known, const struct strings *paths, const char *name,
                      struct host_keys *found)
{
    *found = (struct host_keys){0};
    pthread_mutex_lock(&known->lock);
    for (size_t i = 0; i < paths->count; i++) {
        size_t position = known->count;
        if (!lookup_find(&known->by_path, paths->items[i], &position)) {
            lookup_add(&known->by_path, paths->items[i], position);
            *APPEND(known->files, known->count) = (struct key_file){0};
        }
        refresh(&known->files[position], paths->items[i]);
        search(&known->files[position], paths->items[i], name, found);
    }
    pthread_mutex_unlock(&known->lock);
}

static void add_hashed_name(struct buffer *line, const char *name)
{
    unsigned char parts[2][HASH_SIZE] = {{0}};
    struct salted salted;
    RAND_bytes(parts[0], HASH_SIZE);
    prepare(&salted, parts[0]);
    hash_name(&salted, name, parts[1]);
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        unsigned char encoded[ENCODED_HASH_SIZE + 1];
        EVP_EncodeBlock(encoded, parts[i], HASH_SIZE);
        buffer_format(line, "%s%s", i == 0 ? HASH_PREFIX : "|", (const char *)encoded);
    }
}

bool known_hosts_append(const char *path, const char *name, bool hashed, const char *type,
                        const char *key)
{
    struct error unused;
    int fd = file_make_parents(path, &unused)
                 ? open(path, O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC, 0644)
                 : -1;
    if (fd < 0)
        return false;
    struct buffer line = {0};
    char last = '\n';
    if (pread(fd, &last, 1, lseek(fd, 0, SEEK_END) - 1) == 1 && last != '\n')
        buffer_add(&line, "\n");
    if (hashed)
        add_hashed_name(&line, name);
    buffer_format(&line, "%s %s %s\n", hashed ? "" : name, type, key);
    bool written = file_write_all(fd, line.data, line.length);
    buffer_clear(&line);
    return close(fd) == 0 && written;
}

struct known_hosts *known_hosts_new(void)
{
    struct known_hosts *known = xcalloc(1, sizeof *known);
    pthread_mutex_init(&known->lock, NULL);
    return known;
}

void known_hosts_free(struct known_hosts *known)
{
    for (size_t i = 0; i < known->count; i++)
        key_file_free(&known->files[i]);
    free(known->files);
    lookup_free(&known->by_path);
    pthread_mutex_destroy(&known->lock);
    free(known);
}

void host_keys_free(struct host_keys *keys)
{
    strings_free(&keys->keys);
    strings_free(&keys->types);
    strings_free(&keys->revoked);
    alloc_replace(&keys->file, NULL);
}
