#include "gpufind/transport/keyring.h"

#include <openssl/crypto.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "gpufind/base/file.h"
#include "gpufind/base/text.h"
#include "gpufind/transport/child.h"
#include "gpufind/transport/socket.h"

enum { PASSPHRASE_TRIES = 3 };

struct key {
    struct identity identity;
    char *path;
    char *public_text;
    bool wanted, asked, in_private_agent;
};

struct keyring {
    pthread_mutex_t lock;
    struct key *keys;
    size_t count;
    struct child agent;
    char *agent_path;
};

static int mark_locked(const char *prompt, char *passphrase, size_t size, int echo, int verify,
                       void *locked)
{
    (void)prompt, (void)size, (void)echo, (void)verify;
    passphrase[0] = '\0';
    *(bool *)locked = true;
    return -1;
}

static void load_private(struct identity *identity)
{
    struct stat status;
    if (stat(identity->path, &status) != 0)
        return;
    /* ssh ignores a key that others can read. */
    if (status.st_uid == getuid() && (status.st_mode & 077U) != 0)
        return;
    if (ssh_pki_import_privkey_file(identity->path, NULL, mark_locked, &identity->locked,
                                    &identity->private_key) != SSH_OK)
        identity->private_key = NULL;
    if (!identity->private_key && !identity->locked && !text_ends(identity->path, ".pub"))
        identity->needs_ssh = "a key that libssh cannot read";
}

static void load_public(struct key *key)
{
    struct identity *identity = &key->identity;
    char *public_path = xformat("%s.pub", identity->path);
    if (identity->private_key)
        ssh_pki_export_privkey_to_pubkey(identity->private_key, &identity->public_key);
    else if (ssh_pki_import_pubkey_file(file_exists(public_path) ? public_path : identity->path,
                                        &identity->public_key) != SSH_OK)
        identity->public_key = NULL;
    free(public_path);
    if (!identity->public_key)
        return;
    ssh_pki_export_pubkey_base64(identity->public_key, &key->public_text);
    identity->public_text = key->public_text;
    if (text_has(ssh_key_type_to_char(ssh_key_type(identity->public_key)), "@"))
        identity->needs_ssh = "a security key or certificate";
}

static bool exists_with(const char *path, const char *suffix)
{
    char *longer = xformat("%s%s", path, suffix);
    bool exists = file_exists(longer);
    free(longer);
    return exists;
}

static struct token stamp_files(const char *path)
{
    static const char *const suffixes[] = {"", ".pub", "-cert.pub"};
    struct buffer stamps = {0};
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        char *longer = xformat("%s%s", path, suffixes[i]);
        buffer_add(&stamps, file_stamp(longer).text);
        free(longer);
    }
    struct token stamp = text_digest(stamps.data);
    buffer_clear(&stamps);
    return stamp;
}

/* Finds the newest version of the file. Older versions stay, since a login may be using them. */
static struct key *find(const struct keyring *keyring, const char *path)
{
    for (size_t i = keyring->count; i-- > 0;)
        if (text_equal(keyring->keys[i].path, path))
            return &keyring->keys[i];
    return NULL;
}

bool keyring_load(struct keyring *keyring, const char *path, struct identity *identity)
{
    if (!file_exists(path) && !exists_with(path, ".pub"))
        return false;
    pthread_mutex_lock(&keyring->lock);
    struct token stamp = stamp_files(path);
    struct key *key = find(keyring, path);
    if (!key || !text_equal(key->identity.stamp.text, stamp.text)) {
        if (key)
            key->wanted = false;
        key = APPEND(keyring->keys, keyring->count);
        key->identity.stamp = stamp;
        key->identity.path = key->path = xstrdup(path);
        load_private(&key->identity);
        load_public(key);
        if (exists_with(path, "-cert.pub"))
            key->identity.needs_ssh = "a user certificate";
    }
    *identity = key->identity;
    pthread_mutex_unlock(&keyring->lock);
    return true;
}

void keyring_want(struct keyring *keyring, const char *path)
{
    pthread_mutex_lock(&keyring->lock);
    struct key *key = find(keyring, path);
    if (key)
        key->wanted = true;
    pthread_mutex_unlock(&keyring->lock);
}

bool keyring_is_wanted(struct keyring *keyring, const char *path)
{
    pthread_mutex_lock(&keyring->lock);
    const struct key *key = find(keyring, path);
    bool wanted = key && key->wanted;
    pthread_mutex_unlock(&keyring->lock);
    return wanted;
}

void keyring_forget_declined(struct keyring *keyring)
{
    pthread_mutex_lock(&keyring->lock);
    for (size_t i = 0; i < keyring->count; i++) {
        struct key *key = &keyring->keys[i];
        if (key->identity.declined)
            key->identity.declined = key->wanted = key->asked = false;
    }
    pthread_mutex_unlock(&keyring->lock);
}

static const char *next_wanted(struct keyring *keyring, bool mark_asked)
{
    const char *path = NULL;
    pthread_mutex_lock(&keyring->lock);
    for (size_t i = 0; !path && i < keyring->count; i++) {
        if (keyring->keys[i].wanted && !keyring->keys[i].asked) {
            path = keyring->keys[i].path;
            keyring->keys[i].asked = mark_asked;
        }
    }
    pthread_mutex_unlock(&keyring->lock);
    return path;
}

bool keyring_has_wanted(struct keyring *keyring)
{
    return next_wanted(keyring, false) != NULL;
}

static ssh_key ask_passphrase(const char *path)
{
    char *prompt = xformat("Enter passphrase for key '%s': ", path);
    ssh_key key = NULL;
    for (int tries = 0; !key && tries < PASSPHRASE_TRIES; tries++) {
        /* Unlike ssh_getpass, getpass uses the terminal even where output goes to a pipe. */
        char *passphrase = getpass(prompt);
        if (!passphrase || !*passphrase)
            break;
        if (ssh_pki_import_privkey_file(path, passphrase, NULL, NULL, &key) != SSH_OK)
            key = NULL;
        OPENSSL_cleanse(passphrase, strlen(passphrase));
    }
    free(prompt);
    return key;
}

void keyring_unlock_wanted(struct keyring *keyring)
{
    for (const char *path; (path = next_wanted(keyring, true));) {
        ssh_key private_key = ask_passphrase(path);
        pthread_mutex_lock(&keyring->lock);
        struct key *key = find(keyring, path);
        if (key) {
            key->asked = true; /* the file may have changed during the prompt */
            if (key->identity.private_key) {
                ssh_key_free(private_key);
                private_key = key->identity.private_key;
            }
            key->identity.private_key = private_key;
            key->identity.unlocked = private_key != NULL;
            key->identity.locked = key->identity.declined = !private_key;
        }
        pthread_mutex_unlock(&keyring->lock);
    }
}

static void start_agent(struct keyring *keyring, struct attempt *attempt)
{
    char *path =
        xformat("%s/agent-%s", text_or(child_folder(), "/nonexistent"), text_random().text);
    struct strings command = {0};
    strings_add_each(&command, "ssh-agent", "-D", "-a", path, NULL);
    if (child_start(&keyring->agent, &command, attempt)) {
        /* ssh-agent prints its settings once it is listening. */
        attempt_poll(attempt, &(struct pollfd){.fd = keyring->agent.fd, .events = POLLIN}, 1, 0);
        keyring->agent_path = xstrdup(path);
    }
    strings_free(&command);
    free(path);
}

static void add_to_agent(struct keyring *keyring, struct key *key)
{
    struct attempt attempt;
    attempt_begin(&attempt, 0, -1);
    if (!keyring->agent_path)
        start_agent(keyring, &attempt);
    char *text = NULL;
    if (!keyring->agent_path ||
        ssh_pki_export_privkey_base64(key->identity.private_key, NULL, NULL, NULL, &text) != SSH_OK)
        return;
    struct strings command = {0};
    struct buffer ignored = {0};
    strings_add(&command, "env");
    strings_adopt(&command, xformat("SSH_AUTH_SOCK=%s", keyring->agent_path));
    strings_add_each(&command, "ssh-add", "-", NULL);
    child_run(&command, text, &ignored, &ignored, &attempt);
    OPENSSL_cleanse(text, strlen(text));
    ssh_string_free_char(text);
    buffer_clear(&ignored);
    strings_free(&command);
}

char *keyring_agent(struct keyring *keyring)
{
    pthread_mutex_lock(&keyring->lock);
    for (size_t i = 0; i < keyring->count; i++) {
        if (keyring->keys[i].identity.unlocked && !keyring->keys[i].in_private_agent) {
            keyring->keys[i].in_private_agent = true;
            add_to_agent(keyring, &keyring->keys[i]);
        }
    }
    char *path = xstrdup(keyring->agent_path);
    pthread_mutex_unlock(&keyring->lock);
    return path;
}

struct keyring *keyring_new(void)
{
    struct keyring *keyring = xcalloc(1, sizeof *keyring);
    keyring->agent = CHILD_NONE;
    pthread_mutex_init(&keyring->lock, NULL);
    return keyring;
}

void keyring_free(struct keyring *keyring)
{
    for (size_t i = 0; i < keyring->count; i++) {
        ssh_key_free(keyring->keys[i].identity.private_key);
        ssh_key_free(keyring->keys[i].identity.public_key);
        ssh_string_free_char(keyring->keys[i].public_text);
        free(keyring->keys[i].path);
    }
    child_stop(&keyring->agent);
    free(keyring->agent_path);
    free(keyring->keys);
    pthread_mutex_destroy(&keyring->lock);
    free(keyring);
}
