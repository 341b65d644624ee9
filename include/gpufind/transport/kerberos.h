/* Whether the user holds a Kerberos ticket, with which ssh can log in through GSSAPI. */
#ifndef GPUFIND_TRANSPORT_KERBEROS_H
#define GPUFIND_TRANSPORT_KERBEROS_H

#include "gpufind/base/strings.h"

/* Debian turns GSSAPI on for everyone, but it matters only to users with a ticket. */
bool kerberos_applies(const struct strings *settings);
/* Makes the next kerberos_applies look for a ticket again. */
void kerberos_forget(void);

#endif
