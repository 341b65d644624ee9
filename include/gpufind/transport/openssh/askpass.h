/*
 * In batch mode ssh skips keyboard-interactive logins, even those that ask nothing. Outside it, ssh
 * answers a prompt that it cannot show with an empty password, which hosts count as a wrong one.
 * So ssh gets an SSH_ASKPASS program that ends it at the host's first prompt.
 */
#ifndef GPUFIND_TRANSPORT_OPENSSH_ASKPASS_H
#define GPUFIND_TRANSPORT_OPENSSH_ASKPASS_H

/* What the program writes to ssh's standard error before it ends ssh. */
#define ASKPASS_MESSAGE "the host asks for a password or second factor"

/* The path of the program; NULL where it cannot be run, as on a noexec file system. */
const char *askpass_program(void);

#endif
