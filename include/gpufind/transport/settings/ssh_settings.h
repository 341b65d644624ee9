/*
 * A host's SSH settings, as the "keyword value" lines of `ssh -G`. Where a keyword is repeated, the
 * first line wins.
 */
#ifndef GPUFIND_TRANSPORT_SETTINGS_SSH_SETTINGS_H
#define GPUFIND_TRANSPORT_SETTINGS_SSH_SETTINGS_H

#include "gpufind/base/strings.h"

/* NULL where the keyword is absent or "none". */
const char *ssh_setting(const struct strings *settings, const char *keyword);
/* Adds the value of every line with that keyword. */
void ssh_setting_all(const struct strings *settings, const char *keyword, struct strings *values);
bool ssh_setting_is_on(const struct strings *settings, const char *keyword);
/* False for an absent keyword, since its default may be on. */
bool ssh_setting_is_off(const struct strings *settings, const char *keyword);
/* A copy of `path`, with a leading ~/ replaced by the home directory. */
char *ssh_expand_home(const char *path);
/* Expands ~/ and the % tokens in `path`. NULL where `path` has a token that only ssh knows. */
char *ssh_setting_expand(const struct strings *settings, const char *path);

#endif
