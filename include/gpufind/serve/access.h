/* Who may read: the address listened on, the password, and the Host header. */
#ifndef GPUFIND_SERVE_ACCESS_H
#define GPUFIND_SERVE_ACCESS_H

#include "gpufind/base/text.h"
#include "gpufind/cli/serve_options.h"

struct access {
    int listener;
    char *url;
    bool has_password;
    struct token secret;  /* its digest */
    struct strings names; /* of this machine, in lower case */
};

/* Refuses an address beyond loopback that has neither a password nor --no-auth. */
bool access_open(struct access *access, const struct access_options *options, struct error *error);
/* In constant time. Either may be NULL. */
bool access_password_is_right(const struct access *access, const char *user, const char *password);
/* Keeps another site's page, by a name that it points at us, from reading through a browser. */
bool access_host_is_ours(const struct access *access, const char *header, int connection);
void access_free(struct access *access);

#endif
