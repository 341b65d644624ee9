/* known_hosts files, each read once however many hosts are looked up in it. */
#ifndef GPUFIND_TRANSPORT_KNOWN_HOSTS_H
#define GPUFIND_TRANSPORT_KNOWN_HOSTS_H

#include "gpufind/base/error.h"
#include "gpufind/base/strings.h"

struct known_hosts;

/* What the files say about one host. Keys are in base64. */
struct host_keys {
    struct strings keys; /* one of each type; known_hosts_has_key finds any others */
    struct strings types;
    struct strings revoked;
    bool has_authority;
    char *file; /* the file that holds the first key */
};

struct known_hosts *known_hosts_new(void);
void known_hosts_free(struct known_hosts *known);

/* `name` is "host" or "[host]:port". A file that has changed is read again. */
void known_hosts_find(struct known_hosts *known, const struct strings *paths, const char *name,
                      struct host_keys *found);
/* Whether any line without a marker lists `key` for `name`. Revocations are not checked. */
bool known_hosts_has_key(struct known_hosts *known, const struct strings *paths, const char *name,
                         const char *key);
/* Whether `type` is Ed25519, ECDSA or RSA, which every libssh has. */
bool known_hosts_is_common_type(const char *type);
bool known_hosts_append(const char *path, const char *name, bool hashed, const char *type,
                        const char *key);
void host_keys_free(struct host_keys *keys);

#endif
