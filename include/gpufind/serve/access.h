/* Who may read: the address listened on, the password, and the Host header. */
#ifndef GPUFIND_SERVE_ACCESS_H
#define GPUFIND_SERVE_ACCESS_H

#include "gpufind/base/text.h"
#include "gpufind/cli/serve_options.h"

struct access {
    int listener;
    char *url;
    bool has_password;
    struct token secret;  /* the password's digest */
    struct strings names; /* this server's host names, in lower case */
};

/* Refuses an address beyond loopback that has neither a password nor --no-auth. */
bool access_open(struct access *access, const struct access_options *options, struct error *error);
/* Compares in constant time. `user` and `password` may be NULL. */
bool access_password_is_right(const struct access *access, const char *user, const char *password);
/* Checks the Host header, so that another site cannot read the server by DNS rebinding. */
bool access_host_is_ours(const struct access *access, const char *header, int connection);
void access_free(struct access *access);

#endif
