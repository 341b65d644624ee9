/* Host patterns, as written on the Host lines of ssh_config and in known_hosts. */
#ifndef GPUFIND_TRANSPORT_SETTINGS_SSH_PATTERNS_H
#define GPUFIND_TRANSPORT_SETTINGS_SSH_PATTERNS_H

#include "gpufind/base/strings.h"

/* Whether `name` matches a pattern and no negated one. * and ? are wildcards; ! negates. */
bool ssh_patterns_match(const struct strings *patterns, const char *name);

#endif
