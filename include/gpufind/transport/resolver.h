/*
 * Asks `ssh -G` for a host's settings, as seldom as is safe: hosts to which the same lines apply
 * share one answer, and answers are remembered while the files are unchanged.
 */
#ifndef GPUFIND_TRANSPORT_RESOLVER_H
#define GPUFIND_TRANSPORT_RESOLVER_H

#include "gpufind/base/destination.h"
#include "gpufind/base/strings.h"
#include "gpufind/transport/attempt.h"

struct resolver;

/* `config_path` is the argument of ssh -F, or NULL. */
struct resolver *resolver_new(const char *config_path);
void resolver_free(struct resolver *resolver);

/* The system's ssh, or NULL. */
const char *resolver_ssh(const struct resolver *resolver);
/* Adds the -F option, where there is one. */
void resolver_add_config(const struct resolver *resolver, struct strings *arguments);
/* Adds the arguments that name `destination` to ssh. */
void resolver_add_destination(const struct resolver *resolver,
                              const struct destination *destination, struct strings *arguments);

bool resolver_settings(struct resolver *resolver, const struct destination *destination,
                       struct strings *settings, struct attempt *attempt);
/* As resolver_settings, for any arguments of ssh that end in a host. */
bool resolver_settings_for(struct resolver *resolver, const struct strings *arguments,
                           struct strings *settings, struct attempt *attempt);
/* ssh's own defaults, where the files choose algorithms; otherwise nothing. */
bool resolver_defaults(struct resolver *resolver, struct strings *defaults,
                       struct attempt *attempt);

#endif
