/* The user's key files, each loaded, and each passphrase asked for, once. */
#ifndef GPUFIND_TRANSPORT_KEYRING_H
#define GPUFIND_TRANSPORT_KEYRING_H

#include <libssh/libssh.h>

#include "gpufind/base/strings.h"

struct keyring;

/* A view of one key file. What it points to lasts as long as the keyring. */
struct identity {
    const char *path;
    ssh_key private_key;     /* NULL where it is locked, or only in an agent */
    ssh_key public_key;      /* may be NULL */
    const char *public_text; /* base64; may be NULL */
    bool locked;
    bool opened;           /* with its passphrase */
    bool declined;         /* its passphrase was asked for in vain */
    const char *needs_ssh; /* why libssh cannot use it, or NULL */
};

struct keyring *keyring_new(void);
void keyring_free(struct keyring *keyring);

/* False where there is no such key. */
bool keyring_load(struct keyring *keyring, const char *path, struct identity *identity);
/* Notes that a host would take this locked key. */
void keyring_want(struct keyring *keyring, const char *path);
bool keyring_has_wanted(struct keyring *keyring);
/* Asks on the terminal for each wanted key that was not asked for before. */
void keyring_unlock_wanted(struct keyring *keyring);
/* The socket of a private agent with the opened keys, for the system's ssh; or NULL. */
char *keyring_agent(struct keyring *keyring);

#endif
