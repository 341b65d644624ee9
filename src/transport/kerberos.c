#include "gpufind/transport/kerberos.h"

#include <unistd.h>

#include "gpufind/base/file.h"
#include "gpufind/base/units.h"
#include "gpufind/transport/child.h"
#include "gpufind/transport/settings/ssh_settings.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool has_looked;
static bool has_ticket;

static bool find_ticket(void)
{
    if (getenv("KRB5CCNAME") || file_exists(units_label("/tmp/krb5cc_%ld", (long)getuid()).text))
        return true;
    char *klist = file_find_program("klist");
    if (!klist)
        return false;
    struct strings command = {0};
    struct buffer ignored = {0};
    struct attempt attempt;
    attempt_begin(&attempt, 1, -1);
    attempt_start_clock(&attempt);
    strings_add_each(&command, klist, "-s", NULL);
    bool found = child_run(&command, "", &ignored, &ignored, &attempt) == 0;
    buffer_clear(&ignored);
    strings_free(&command);
    free(klist);
    return found;
}

bool kerberos_applies(const struct strings *settings)
{
    if (!ssh_setting_is_on(settings, "gssapiauthentication") &&
        !ssh_setting_is_on(settings, "gssapikeyexchange"))
        return false;
    pthread_mutex_lock(&lock);
    if (!atomic_exchange(&has_looked, true))
        has_ticket = find_ticket();
    bool applies = has_ticket;
    pthread_mutex_unlock(&lock);
    return applies;
}

void kerberos_forget(void)
{
    has_looked = false;
}
