#include "gpufind/transport/known_hosts.h"

/* OpenSSL 3 deprecates HMAC_CTX, but its successor EVP_MAC is slower and absent from 1.1.1. */
#define OPENSSL_SUPPRESS_DEPRECATED
#include <fcntl.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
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
#include "gpufind/transport/wire.h"

#define HASH_PREFIX "|1|"

enum { FILE_LIMIT = 64 << 20, HASH_SIZE = SHA_DIGEST_LENGTH, ENCODED_HASH_SIZE = 28 };

enum marker { MARKER_NONE, MARKER_REVOKED, MARKER_AUTHORITY };

struct entry {
    enum marker marker;
    const char *type;
    const char *key;
    const char *names; /* NULL for a hashed line, which has the members below instead */
    unsigned char salt[HASH_SIZE];
    unsigned char hash[HASH_SIZE];
    HMAC_CTX *hmac; /* keyed with `salt` on first use; reusing it halves the cost of a hash */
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

/*
 * libcrypto's HMAC fails for lack of memory. Going on without the hash could skip a @revoked line,
 * so a failure ends the program like any other failed allocation.
 */
static void check_hmac(int succeeded)
{
    if (!succeeded)
        alloc_check(NULL);
}

static HMAC_CTX *new_hmac(const unsigned char salt[HASH_SIZE])
{
    HMAC_CTX *hmac = alloc_check(HMAC_CTX_new());
    check_hmac(HMAC_Init_ex(hmac, salt, HASH_SIZE, EVP_sha1(), NULL));
    return hmac;
}

/* Leaves `hmac` ready for the next name. */
static void hash_name(HMAC_CTX *hmac, const char *name, unsigned char hash[HASH_SIZE])
{
    check_hmac(HMAC_Update(hmac, (const unsigned char *)name, strlen(name)) &&
               HMAC_Final(hmac, hash, NULL) && HMAC_Init_ex(hmac, NULL, 0, NULL, NULL));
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
    memcpy(entry->salt, salt, HASH_SIZE);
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
    for (size_t i = 0; i < file->count; i++)
        HMAC_CTX_free(file->entries[i].hmac);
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

static bool entry_matches(struct entry *entry, const char *name)
{
    if (!entry->names) {
        unsigned char hash[HASH_SIZE];
        if (!entry->hmac)
            entry->hmac = new_hmac(entry->salt);
        hash_name(entry->hmac, name, hash);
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

/* How many strings a key of that type has, its type included; 0 for an unusual type. */
static size_t count_fields(const char *type)
{
    static const char *const with_three[] = {"ssh-rsa", "ecdsa-sha2-nistp256",
                                             "ecdsa-sha2-nistp384", "ecdsa-sha2-nistp521"};
    if (text_equal(type, "ssh-ed25519"))
        return 2;
    return text_position(type, with_three, COUNT_OF(with_three)) >= 0 ? 3 : 0;
}

bool known_hosts_is_common_type(const char *type)
{
    return count_fields(type) > 0;
}

/* ssh skips a line whose key is cut short or garbled. Unusual types are left for ssh to judge. */
static bool is_damaged(const struct entry *entry)
{
    if (!known_hosts_is_common_type(entry->type))
        return false;
    struct buffer key = {0};
    wire_decode(entry->key, &key);
    struct wire rest = wire_of(&key);
    struct wire field;
    bool whole = wire_read_string(&rest, &field) && field.left == strlen(entry->type) &&
                 memcmp(field.at, entry->type, field.left) == 0;
    for (size_t i = 1; whole && i < count_fields(entry->type); i++)
        whole = wire_read_string(&rest, &field);
    buffer_clear(&key);
    return !whole || rest.left > 0;
}

/* Returns the file's current content. The caller holds the lock. */
static struct key_file *load_file(struct known_hosts *known, const char *path)
{
    size_t position = known->count;
    if (!lookup_find(&known->by_path, path, &position)) {
        lookup_add(&known->by_path, path, position);
        *APPEND(known->files, known->count) = (struct key_file){0};
    }
    refresh(&known->files[position], path);
    return &known->files[position];
}

/*
 * Hashing is the cost of a search, so lines are skipped once a key of their type has been found.
 * The search runs backwards, because ssh appends and the newest key is the likeliest to be in use.
 */
static void search(struct key_file *file, const char *path, const char *name,
                   struct host_keys *found)
{
    for (size_t i = file->count; i-- > 0;) {
        struct entry *entry = &file->entries[i];
        bool redundant =
            entry->marker == MARKER_NONE && strings_contain(&found->types, entry->type);
        if (redundant || !entry_matches(entry, name))
            continue;
        if (entry->marker == MARKER_REVOKED) {
            strings_add(&found->revoked, entry->key);
        } else if (entry->marker == MARKER_AUTHORITY) {
            found->has_authority = true;
        } else if (!is_damaged(entry)) {
            strings_add(&found->keys, entry->key);
            strings_add(&found->types, entry->type);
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
    for (size_t i = 0; i < paths->count; i++)
        search(load_file(known, paths->items[i]), paths->items[i], name, found);
    pthread_mutex_unlock(&known->lock);
}

bool known_hosts_has_key(struct known_hosts *known, const struct strings *paths, const char *name,
                         const char *key)
{
    bool listed = false;
    pthread_mutex_lock(&known->lock);
    for (size_t i = 0; !listed && i < paths->count; i++) {
        struct key_file *file = load_file(known, paths->items[i]);
        for (size_t j = 0; !listed && j < file->count; j++) {
            struct entry *entry = &file->entries[j];
            listed = entry->marker == MARKER_NONE && text_equal(entry->key, key) &&
                     entry_matches(entry, name);
        }
    }
    pthread_mutex_unlock(&known->lock);
    return listed;
}

static void add_hashed_name(struct buffer *line, const char *name)
{
    unsigned char parts[2][HASH_SIZE] = {{0}}; /* the salt and the hash */
    RAND_bytes(parts[0], HASH_SIZE);
    HMAC_CTX *hmac = new_hmac(parts[0]);
    hash_name(hmac, name, parts[1]);
    HMAC_CTX_free(hmac);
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
