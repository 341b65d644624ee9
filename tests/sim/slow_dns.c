/*
 * Preloaded in tests: names under .invalid do not exist, and names under .slow never resolve,
 * unless SLOW_DNS_ANSWER gives their address.
 */
#include <dlfcn.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef int resolver(const char *, const char *, const struct addrinfo *, struct addrinfo **);

int getaddrinfo(const char *name, const char *service, const struct addrinfo *hints,
                struct addrinfo **found)
{
    const char *answer = getenv("SLOW_DNS_ANSWER");
    if (name && answer && strstr(name, ".slow"))
        name = answer;
    if (name && strstr(name, ".slow") && !(hints && (hints->ai_flags & AI_NUMERICHOST)))
        sleep(60);
    if (name && (strstr(name, ".slow") || strstr(name, ".invalid")))
        return EAI_NONAME;
    return ((resolver *)dlsym(RTLD_NEXT, "getaddrinfo"))(name, service, hints, found);
}
