/* The variables that SendEnv passes. Language and colours are cosmetic; any other one matters. */
#ifndef GPUFIND_TRANSPORT_SETTINGS_SSH_ENVIRONMENT_H
#define GPUFIND_TRANSPORT_SETTINGS_SSH_ENVIRONMENT_H

#include "gpufind/base/strings.h"

/* Whether one that matters may be passed, which takes a new login by the system's ssh. */
bool ssh_environment_matters(const struct strings *settings);
/* Adds the cosmetic ones, as NAME=VALUE. */
void ssh_environment_cosmetic(const struct strings *settings, struct strings *variables);

#endif
