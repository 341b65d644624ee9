/* A preloaded library that makes sshd read its PAM rules from $LAB/pam.d, not from the system's. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

int pam_start(const char *service, const char *user, const void *conversation, void **handle);

int pam_start(const char *service, const char *user, const void *conversation, void **handle)
{
    int (*start)(const char *, const char *, const void *, const char *, void **) = NULL;
    *(void **)&start = dlsym(RTLD_NEXT, "pam_start_confdir");
    const char *lab = getenv("LAB");
    if (!start || !lab)
        abort();
    char folder[256];
    snprintf(folder, sizeof folder, "%s/pam.d", lab);
    return start(service, user, conversation, folder, handle);
}
