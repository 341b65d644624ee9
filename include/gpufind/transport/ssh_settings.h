/* A host's SSH settings, as the "keyword value" lines of `ssh -G`. The first of a keyword wins. */
#ifndef GPUFIND_TRANSPORT_SSH_SETTINGS_H
#define GPUFIND_TRANSPORT_SSH_SETTINGS_H

#include "gpufind/base/strings.h"

/* NULL where the keyword is absent or "none". */
const char *ssh_setting(const struct strings *settings, const char *keyword);
/* Adds the value of every line with that keyword. */
void ssh_setting_all(const struct strings *settings, const char *keyword, struct strings *values);
bool ssh_setting_is_on(const struct strings *settings, const char *keyword);
/* Absent is not off, since the default may be on. */
bool ssh_setting_is_off(const struct strings *settings, const char *keyword);
/* Expands ~/ and the % tokens of a path; NULL where it has one that only ssh knows. */
char *ssh_setting_expand(const struct strings *settings, const char *path);

#endif
