/*
 * Asks `ssh -G` for a host's settings, as seldom as is safe: hosts to which the same configuration
 * lines apply share an answer, and answers are cached while the files are unchanged.
 */
#ifndef GPUFIND_TRANSPORT_SETTINGS_RESOLVER_H
#define GPUFIND_TRANSPORT_SETTINGS_RESOLVER_H

#include "gpufind/base/destination.h"
#include "gpufind/base/strings.h"
#include "gpufind/base/text.h"
#include "gpufind/transport/attempt.h"

struct resolver;

/* `config_path` is the argument of ssh -F, or NULL. */
struct resolver *resolver_new(const char *config_path);
void resolver_free(struct resolver *resolver);
/* A digest of the configuration files and the ssh program, as they were at resolver_new. */
struct token resolver_fingerprint(const struct resolver *resolver);

/* The path of the system's ssh, or NULL where it is not installed. */
const char *resolver_ssh(const struct resolver *resolver);
/* Whether both resolvers found the same configuration files and the same ssh. */
bool resolver_equal(const struct resolver *a, const struct resolver *b);
/* Whether the files turn UseKeychain on for any host, and ssh has that option, as Apple's does. */
bool resolver_uses_keychain(struct resolver *resolver);
/* Adds the arguments that name `destination` to ssh, in the case that its Host line uses. */
void resolver_add_destination(const struct resolver *resolver,
                              const struct destination *destination, struct strings *arguments);

bool resolver_settings(struct resolver *resolver, const struct destination *destination,
                       struct strings *settings, struct attempt *attempt);
/* As resolver_settings, for any list of ssh arguments that ends in a host. */
bool resolver_settings_for(struct resolver *resolver, const struct strings *arguments,
                           struct strings *settings, struct attempt *attempt);
/* Whether any line of the configuration has Ciphers, for whichever host. */
bool resolver_sets_ciphers(const struct resolver *resolver);
/* Adds ssh's built-in settings to `defaults`, but only if the files choose algorithms. */
bool resolver_defaults(struct resolver *resolver, struct strings *defaults,
                       struct attempt *attempt);

#endif
