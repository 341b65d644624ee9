/* A host as people name it: [ssh://][user@]host[:port], with IPv6 bare or in brackets. */
#ifndef GPUFIND_BASE_DESTINATION_H
#define GPUFIND_BASE_DESTINATION_H

#include "gpufind/base/error.h"

struct destination {
    char *user; /* NULL to leave the user to the SSH settings */
    char *host;
    long port; /* 0 to leave the port to the SSH settings */
};

/* Accepts only names that can never be read as an option or as shell text. */
bool destination_parse(const char *name, struct destination *destination, struct error *error);
/* What follows "user@" in `name`, or all of it. */
const char *destination_without_user(const char *name);
/* True for `localhost` with no user and no port, which is read without SSH. */
bool destination_is_local(const struct destination *destination);
bool destination_is_ipv6(const char *text);
/* The command that a person would type to log in: "ssh -p 2222 alice@dgx". */
char *destination_ssh_command(const struct destination *destination);
void destination_free(struct destination *destination);

struct machine_name {
    char text[256];
};

/* This machine's hostname; empty if the system gives none. */
struct machine_name destination_own_name(void);
/* Whether the name is this machine's, leaving both domains aside. */
bool destination_is_own_name(const char *name);

#endif
