/* Preloaded in tests: names under .slow never resolve, and names under .invalid do not exist. */
#include <dlfcn.h>
#include <netdb.h>
#include <string.h>
#include <unistd.h>

typedef int resolver(const char *, const char *, const struct addrinfo *, struct addrinfo **);

int getaddrinfo(const char *name, const char *service, const struct addrinfo *hints,
                struct addrinfo **found)
{
    if (name && strstr(name, ".slow") && !(hints && (hints->ai_flags & AI_NUMERICHOST)))
        sleep(60);
    if (name && (strstr(name, ".slow") || strstr(name, ".invalid")))
        return EAI_NONAME;
    return ((resolver *)dlsym(RTLD_NEXT, "getaddrinfo"))(name, service, hints, found);
}
