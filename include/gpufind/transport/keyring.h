/* The user's key files. Until a file changes, it is loaded once and its passphrase asked once. */
#ifndef GPUFIND_TRANSPORT_KEYRING_H
#define GPUFIND_TRANSPORT_KEYRING_H

#include <libssh/libssh.h>

#include "gpufind/base/strings.h"
#include "gpufind/base/text.h"

struct keyring;

/* A view of one key file. Its pointers stay valid as long as the keyring does. */
struct identity {
    const char *path;
    struct token stamp;      /* changes with the file, its public half or its certificate */
    ssh_key private_key;     /* NULL where the key is locked, or only in an agent */
    ssh_key public_key;      /* may be NULL */
    const char *public_text; /* base64; may be NULL */
    bool locked;
    bool unlocked;         /* the user gave the passphrase */
    bool declined;         /* the user was asked, and gave no valid passphrase */
    const char *needs_ssh; /* why libssh cannot use the key, or NULL */
};

struct keyring *keyring_new(void);
void keyring_free(struct keyring *keyring);

/* False where there is no such key. */
bool keyring_load(struct keyring *keyring, const char *path, struct identity *identity);
/* Marks a locked key as wanted, because a host would accept it. */
void keyring_want(struct keyring *keyring, const char *path);
bool keyring_is_wanted(struct keyring *keyring, const char *path);
bool keyring_has_wanted(struct keyring *keyring);
/* Lets a passphrase that the user did not give be asked for again. */
void keyring_forget_declined(struct keyring *keyring);
/* Asks on the terminal for the passphrase of each wanted key, unless asked before. */
void keyring_unlock_wanted(struct keyring *keyring);
/*
 * Puts the unlocked keys into a private agent, for the system's ssh. Returns a copy of the agent's
 * socket path, or NULL where there is no such agent.
 */
char *keyring_agent(struct keyring *keyring);

#endif
