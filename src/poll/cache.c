#include "gpufind/poll/cache.h"

#include <unistd.h>

#include "gpufind/base/file.h"
#include "gpufind/base/text.h"

enum { CACHE_VERSION = 2, READING_LIMIT = 256 << 20 };

char *cache_path(const char *identity)
{
    /* Machines may share a home directory, and a name need not mean the same on each. */
    char machine[256] = "";
    gethostname(machine, sizeof machine - 1);
    char *key = xformat("%s\n%s", machine, identity);
    char *path = file_cache_path("readings", key);
    free(key);
    return path;
}

void cache_store(const char *path, const struct host *host)
{
    struct error unused;
    char *text = json_finish(json_pack("{si sf so}", "version", CACHE_VERSION, "read_at",
                                       host->updated, "host", record_write(&host_schema, host)),
                             false);
    cache_set_mark(path, file_replace(path, text, &unused) ? CACHE_CURRENT : CACHE_OUTDATED);
    free(text);
}

struct host *cache_parse(const char *text, size_t length)
{
    json_t *stored = json_loadb(text, length, 0, NULL);
    struct host *host = host_new();
    struct error unused;
    bool usable = json_integer_value(json_object_get(stored, "version")) == CACHE_VERSION &&
                  record_read(&host_schema, json_object_get(stored, "host"), host, &unused) &&
                  host_was_read(host) && host_is_coherent(host);
    host->updated = json_number_value(json_object_get(stored, "read_at"));
    json_decref(stored);
    if (usable && host->updated > 0 && host->updated < (double)UNITS_MAX)
        return host;
    host_free(host);
    return NULL;
}

struct host *cache_load(const char *path)
{
    struct buffer text = {0};
    struct host *host = file_read_own(path, READING_LIMIT, &text)
                            ? cache_parse(buffer_text(&text), text.length)
                            : NULL;
    buffer_clear(&text);
    return host;
}

void cache_set_mark(const char *path, enum cache_mark mark)
{
    struct error unused;
    char *mark_path = xformat("%s.mark", path);
    if (mark == CACHE_CURRENT)
        unlink(mark_path);
    else if (mark == CACHE_STUCK || file_exists(path) || file_exists(mark_path))
        file_replace(mark_path, mark == CACHE_STUCK ? "stuck\n" : "outdated\n", &unused);
    free(mark_path);
}

enum cache_mark cache_get_mark(const char *path)
{
    struct buffer text = {0};
    char *mark_path = xformat("%s.mark", path);
    enum cache_mark mark =
        file_read_own(mark_path, sizeof "outdated\n", &text) ? CACHE_OUTDATED : CACHE_CURRENT;
    if (text_starts(text.data, "stuck"))
        mark = CACHE_STUCK;
    free(mark_path);
    buffer_clear(&text);
    return mark;
}
