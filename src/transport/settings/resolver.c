#include "gpufind/transport/settings/resolver.h"

#include <arpa/inet.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "gpufind/base/clock.h"
#include "gpufind/base/destination.h"
#include "gpufind/base/file.h"
#include "gpufind/base/lookup.h"
#include "gpufind/base/text.h"
#include "gpufind/base/units.h"
#include "gpufind/transport/child.h"
#include "gpufind/transport/settings/ssh_files.h"
#include "gpufind/transport/settings/ssh_settings.h"

#define CACHE_FORMAT "gpufind ssh settings 1"
#define CACHE_END "\nend\n"

enum { ANSWER_LIMIT = 1 << 20 };

/*
 * How long to wait for another thread's ssh -G. If that hangs, the hosts that would have shared its
 * answer must not fail too.
 */
static const double SHARED_ANSWER_TIMEOUT = 1;

struct answer {
    bool in_progress; /* a thread is running ssh -G for this answer */
    char *text;       /* NULL where the answer cannot be shared */
};

struct resolver {
    char *config_path;
    char *ssh;
    struct ssh_files files;
    char *stamp;              /* the first line of a cache file that is still valid */
    struct token fingerprint; /* of the stamp */
    pthread_mutex_t lock;     /* guards what follows */
    pthread_cond_t answered;
    struct lookup by_key;
    struct answer *answers;
    size_t answer_count;
    enum { KEYCHAIN_UNKNOWN, KEYCHAIN_ABSENT, KEYCHAIN_PRESENT } keychain;
};

struct resolver *resolver_new(const char *config_path)
{
    struct resolver *resolver = xcalloc(1, sizeof *resolver);
    resolver->config_path = xstrdup(config_path);
    resolver->ssh = file_find_program("ssh");
    ssh_files_read(&resolver->files, config_path);
    struct stat program = {0};
    if (resolver->ssh)
        stat(resolver->ssh, &program);
    resolver->stamp = xformat(CACHE_FORMAT " %s %lld %lld %s %s\n",
                              resolver->files.fingerprint.text, (long long)program.st_mtime,
                              (long long)program.st_size, account_name(), account_home());
    resolver->fingerprint = text_digest(resolver->stamp);
    pthread_mutex_init(&resolver->lock, NULL);
    pthread_cond_init(&resolver->answered, NULL);
    return resolver;
}

void resolver_free(struct resolver *resolver)
{
    for (size_t i = 0; i < resolver->answer_count; i++)
        free(resolver->answers[i].text);
    free(resolver->answers);
    lookup_free(&resolver->by_key);
    pthread_cond_destroy(&resolver->answered);
    pthread_mutex_destroy(&resolver->lock);
    ssh_files_free(&resolver->files);
    free(resolver->stamp);
    free(resolver->ssh);
    free(resolver->config_path);
    free(resolver);
}

struct token resolver_fingerprint(const struct resolver *resolver)
{
    return resolver->fingerprint;
}

const char *resolver_ssh(const struct resolver *resolver)
{
    return resolver->ssh;
}

bool resolver_equal(const struct resolver *a, const struct resolver *b)
{
    return text_equal(a->stamp, b->stamp);
}

void resolver_add_destination(const struct resolver *resolver,
                              const struct destination *destination, struct strings *arguments)
{
    if (resolver->config_path)
        strings_add_each(arguments, "-F", resolver->config_path, NULL);
    if (destination->user)
        strings_add_each(arguments, "-l", destination->user, NULL);
    if (destination->port)
        strings_add_each(arguments, "-p", units_number(destination->port, "").text, NULL);
    strings_add(arguments, "--");
    strings_adopt(arguments, ssh_files_spelling(&resolver->files, destination->host));
}

/*
 * Returns the first line of `log` that is not debug output. Clears `cacheable` if ssh read a file
 * that the fingerprint does not cover.
 */
static const char *read_log(const struct resolver *resolver, char *log, bool *cacheable)
{
    static const char reading[] = "debug1: Reading configuration data ";
    const char *message = NULL;
    for (char *line; (line = text_next_line(&log));) {
        if (text_starts(line, reading) &&
            !strings_contain(&resolver->files.paths, line + strlen(reading)))
            *cacheable = false;
        if (!message && !text_starts(line, "debug") && !text_starts(line, "OpenSSH"))
            message = line;
    }
    return text_or(message, "ssh -G failed");
}

static char *run_ssh(const struct resolver *resolver, const struct strings *arguments,
                     bool *cacheable, struct attempt *attempt)
{
    struct strings command = {0};
    struct buffer output = {0};
    struct buffer log = {0};
    strings_add_each(&command, resolver->ssh, "-G", "-T", "-v", NULL);
    strings_extend(&command, arguments);
    int status = child_run(&command, "", &output, &log, attempt);
    const char *message = read_log(resolver, log.data, cacheable);
    if (status != 0 && attempt->trace.fault == FAULT_NONE)
        attempt_fail(attempt, FAULT_OTHER, "%s; mend your SSH configuration", message);
    char *text = status == 0 ? buffer_detach(&output) : NULL;
    buffer_clear(&output);
    buffer_clear(&log);
    strings_free(&command);
    return text;
}

static char *read_cache_or_run_ssh(const struct resolver *resolver, const char *key,
                                   const struct strings *arguments, bool *cacheable,
                                   struct attempt *attempt)
{
    char *file_key = xformat("%s\n%s\n%s\n%s", destination_own_name().text, resolver->ssh,
                             text_or(resolver->config_path, ""), key);
    char *path = file_cache_path("ssh", file_key);
    struct buffer stored = {0};
    char *text = NULL;
    if (file_read_own(path, ANSWER_LIMIT, &stored) && text_starts(stored.data, resolver->stamp) &&
        text_ends(stored.data + strlen(resolver->stamp), CACHE_END)) {
        text = xstrndup(stored.data + strlen(resolver->stamp),
                        stored.length - strlen(resolver->stamp) - strlen(CACHE_END));
    } else if ((text = run_ssh(resolver, arguments, cacheable, attempt)) && *cacheable) {
        struct error unused;
        char *content = xformat("%s%s" CACHE_END, resolver->stamp, text);
        file_replace(path, content, &unused);
        free(content);
    }
    buffer_clear(&stored);
    free(path);
    free(file_key);
    return text;
}

/*
 * Returns ssh -G's answer. The first thread with a given `key` fetches it, and the others wait.
 * `shared` is set where the answer may have been made for another host.
 */
static char *query_once(struct resolver *resolver, const char *key, const struct strings *arguments,
                        bool *shared, struct attempt *attempt)
{
    bool cacheable = !resolver->files.dynamic;
    if (!cacheable)
        return run_ssh(resolver, arguments, &cacheable, attempt);
    pthread_mutex_lock(&resolver->lock);
    size_t position = resolver->answer_count;
    bool first = !lookup_find(&resolver->by_key, key, &position);
    if (first) {
        lookup_add(&resolver->by_key, key, position);
        APPEND(resolver->answers, resolver->answer_count)->in_progress = true;
    }
    bool in_time = true;
    double wait_until = clock_now() + SHARED_ANSWER_TIMEOUT;
    while (!first && in_time && resolver->answers[position].in_progress && clock_now() < wait_until)
        in_time = attempt_wait(attempt, &resolver->answered, &resolver->lock);
    char *text = xstrdup(resolver->answers[position].text);
    pthread_mutex_unlock(&resolver->lock);

    if (!text && in_time)
        text = read_cache_or_run_ssh(resolver, key, arguments, &cacheable, attempt);
    *shared = cacheable;
    if (first) {
        pthread_mutex_lock(&resolver->lock);
        resolver->answers[position] = (struct answer){.text = cacheable ? xstrdup(text) : NULL};
        pthread_cond_broadcast(&resolver->answered);
        pthread_mutex_unlock(&resolver->lock);
    }
    return text;
}

static bool adopt_lines(char *text, struct strings *settings)
{
    strings_split(settings, text, "\r\n");
    free(text);
    return text != NULL;
}

bool resolver_settings_for(struct resolver *resolver, const struct strings *arguments,
                           struct strings *settings, struct attempt *attempt)
{
    if (!resolver->ssh)
        return attempt_fail(attempt, FAULT_OTHER,
                            "this set-up needs the ssh program; install openssh-client");
    char *key = strings_join_quoted(arguments);
    bool shared = false;
    char *text = query_once(resolver, key, arguments, &shared, attempt);
    free(key);
    return adopt_lines(text, settings);
}

bool resolver_defaults(struct resolver *resolver, struct strings *defaults, struct attempt *attempt)
{
    if (!resolver->files.sets_algorithms || !resolver->ssh)
        return true;
    struct strings arguments = {0};
    strings_add_each(&arguments, "-F", "none", "defaults", NULL);
    bool known = resolver_settings_for(resolver, &arguments, defaults, attempt);
    strings_free(&arguments);
    return known;
}

bool resolver_sets_ciphers(const struct resolver *resolver)
{
    return resolver->files.sets_ciphers;
}

bool resolver_uses_keychain(struct resolver *resolver)
{
    if (!resolver->files.sets_keychain || !resolver->ssh)
        return false;
    pthread_mutex_lock(&resolver->lock);
    if (resolver->keychain == KEYCHAIN_UNKNOWN) {
        /* A file that several systems share hides the option from others with IgnoreUnknown. */
        struct strings arguments = {0};
        struct attempt attempt;
        attempt_begin(&attempt, SHARED_ANSWER_TIMEOUT, -1);
        attempt_start_clock(&attempt);
        strings_add_each(&arguments, "-F", "none", "-o", "UseKeychain=yes", "defaults", NULL);
        char *answer = run_ssh(resolver, &arguments, &(bool){false}, &attempt);
        resolver->keychain = answer ? KEYCHAIN_PRESENT : KEYCHAIN_ABSENT;
        free(answer);
        strings_free(&arguments);
    }
    bool present = resolver->keychain == KEYCHAIN_PRESENT;
    pthread_mutex_unlock(&resolver->lock);
    return present;
}

/* Whether ssh leaves `name` unchanged: no capitals, no tokens, no address in an unusual form. */
static bool is_plain_name(const char *name)
{
    struct in_addr address;
    if (inet_aton(name, &address))
        return inet_pton(AF_INET, name, &address) == 1;
    return text_made_of(name, TEXT_DIGITS "abcdefghijklmnopqrstuvwxyz._-");
}

/*
 * A key that is equal for hosts whose settings can differ only in HostName. NULL where this host's
 * answer cannot be shared.
 */
static char *shared_query_key(const struct destination *destination, const struct strings *lines)
{
    struct buffer key = {0};
    buffer_format(&key, "like %s %ld", text_or(destination->user, ""), destination->port);
    for (size_t i = 0; i < lines->count; i++)
        if (!text_starts(lines->items[i], "hostname "))
            buffer_format(&key, "\n%s", lines->items[i]);
    if (!strpbrk(key.data, "%\\"))
        return buffer_detach(&key);
    buffer_clear(&key);
    return NULL;
}

/* Without ssh, gpufind applies the files itself, followed by ssh's defaults. */
static bool settings_without_ssh(const struct resolver *resolver,
                                 const struct destination *destination, const struct strings *lines,
                                 struct strings *settings, struct attempt *attempt)
{
    const char *hostname = text_or(ssh_setting(lines, "hostname"), destination->host);
    if (resolver->files.needs_ssh || resolver->files.dynamic ||
        (hostname != destination->host && text_has(hostname, "%")))
        return attempt_fail(attempt, FAULT_OTHER,
                            "your SSH configuration needs the ssh program; install openssh-client");
    if (destination->user)
        strings_adopt(settings, xformat("user %s", destination->user));
    if (destination->port)
        strings_adopt(settings, xformat("port %ld", destination->port));
    strings_adopt(settings, text_lower(xformat("hostname %s", hostname)));
    strings_extend(settings, lines);
    strings_adopt(settings, xformat("user %s", account_name()));
    strings_add_each(
        settings, "port 22", "userknownhostsfile ~/.ssh/known_hosts ~/.ssh/known_hosts2",
        "globalknownhostsfile /etc/ssh/ssh_known_hosts /etc/ssh/ssh_known_hosts2", NULL);
    if (!ssh_setting(lines, "identityfile"))
        strings_add_each(settings, "identityfile ~/.ssh/id_rsa", "identityfile ~/.ssh/id_ecdsa",
                         "identityfile ~/.ssh/id_ed25519", NULL);
    return true;
}

static bool settings_from_ssh(struct resolver *resolver, const struct destination *destination,
                              const struct strings *lines, struct strings *settings,
                              struct attempt *attempt)
{
    struct strings arguments = {0};
    resolver_add_destination(resolver, destination, &arguments);
    const char *hostname = text_or(ssh_setting(lines, "hostname"), destination->host);
    bool plain =
        !resolver->files.needs_ssh && is_plain_name(destination->host) && is_plain_name(hostname);
    char *key = plain ? shared_query_key(destination, lines) : NULL;
    bool known = false;
    if (key) {
        bool shared = false;
        char *text = query_once(resolver, key, &arguments, &shared, attempt);
        if (shared)
            strings_adopt(settings, xformat("hostname %s", hostname));
        known = adopt_lines(text, settings);
    } else {
        known = resolver_settings_for(resolver, &arguments, settings, attempt);
    }
    free(key);
    strings_free(&arguments);
    return known;
}

bool resolver_settings(struct resolver *resolver, const struct destination *destination,
                       struct strings *settings, struct attempt *attempt)
{
    struct strings lines = {0};
    struct destination spelt = *destination;
    spelt.host = ssh_files_spelling(&resolver->files, destination->host);
    ssh_files_apply(&resolver->files, spelt.host, &lines);
    bool known = resolver->ssh ? settings_from_ssh(resolver, &spelt, &lines, settings, attempt)
                               : settings_without_ssh(resolver, &spelt, &lines, settings, attempt);
    free(spelt.host);
    strings_free(&lines);
    if (known && (!ssh_setting(settings, "hostname") || !ssh_setting(settings, "port") ||
                  !ssh_setting(settings, "user")))
        return attempt_fail(attempt, FAULT_OTHER,
                            "ssh -G gave no host, port or user; is ssh OpenSSH 6.8 or newer?");
    return known;
}
