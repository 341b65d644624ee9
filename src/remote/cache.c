#include "gpufind/remote/cache.h"

#include <math.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "gpufind/base/destination.h"
#include "gpufind/base/file.h"
#include "gpufind/base/json_input.h"
#include "gpufind/base/record_lines.h"
#include "gpufind/base/text.h"

enum { CACHE_VERSION = 2, READING_LIMIT = 256 << 20 };

char *cache_path(const char *identity)
{
    return cache_path_in("readings", identity);
}

char *cache_path_in(const char *folder, const char *identity)
{
    /* Machines may share a home directory, and a name need not mean the same on each. */
    char *key = xformat("%s\n%s", destination_own_name().text, identity);
    char *path = file_cache_path(folder, key);
    free(key);
    return path;
}

static pthread_once_t layout_once = PTHREAD_ONCE_INIT;
static struct token layout;

static void find_layout(void)
{
    layout = record_lines_layout(&host_schema);
}

/* A reading is a line of JSON that says what follows, and then the host as record lines. */
void cache_store(const char *path, const struct host *host, double began)
{
    pthread_once(&layout_once, find_layout);
    struct buffer text = {0};
    buffer_format(&text, "{\"version\":%d,\"layout\":\"%s\",\"read_at\":%.3f,\"began_ms\":%lld}\n",
                  CACHE_VERSION, layout.text, floor(host->updated * 1000) / 1000,
                  (long long)(began * 1000));
    record_lines_write(&host_schema, host, &text);
    cache_set_mark(path, file_replace_cached(path, text.data) ? CACHE_CURRENT : CACHE_OUTDATED);
    buffer_clear(&text);
}

struct host *cache_parse(const char *text)
{
    pthread_once(&layout_once, find_layout);
    size_t heading = strcspn(text, "\n");
    json_t *stored = json_input_parse(text, heading, NULL);
    struct host *host = host_new();
    bool usable = json_integer_value(json_object_get(stored, "version")) == CACHE_VERSION &&
                  text_equal(json_string_value(json_object_get(stored, "layout")), layout.text) &&
                  text[heading] && record_lines_read(&host_schema, text + heading + 1, host) &&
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
    struct host *host =
        file_read_own(path, READING_LIMIT, &text) ? cache_parse(buffer_text(&text)) : NULL;
    buffer_clear(&text);
    return host;
}

long long cache_began_ms(const char *path)
{
    struct buffer text = {0};
    json_t *heading =
        file_read_own(path, READING_LIMIT, &text)
            ? json_input_parse(buffer_text(&text), strcspn(buffer_text(&text), "\n"), NULL)
            : NULL;
    long long began_ms = json_integer_value(json_object_get(heading, "began_ms"));
    json_decref(heading);
    buffer_clear(&text);
    return began_ms;
}

static const char *const mark_texts[] = {
    [CACHE_OUTDATED] = "outdated\n", [CACHE_STUCK] = "stuck\n", [CACHE_PARTLY_STUCK] = "partly\n"};

void cache_set_mark(const char *path, enum cache_mark mark)
{
    struct error unused;
    char *mark_path = xformat("%s.mark", path);
    if (mark == CACHE_CURRENT)
        unlink(mark_path);
    else if (mark == CACHE_STUCK || file_exists(path) || file_exists(mark_path))
        file_replace(mark_path, mark_texts[mark], &unused);
    free(mark_path);
}

enum cache_mark cache_get_mark(const char *path)
{
    struct buffer text = {0};
    char *mark_path = xformat("%s.mark", path);
    enum cache_mark mark =
        file_read_own(mark_path, sizeof "outdated\n", &text) ? CACHE_OUTDATED : CACHE_CURRENT;
    if (text_equal(text.data, mark_texts[CACHE_STUCK]))
        mark = CACHE_STUCK;
    if (text_equal(text.data, mark_texts[CACHE_PARTLY_STUCK]))
        mark = CACHE_PARTLY_STUCK;
    free(mark_path);
    buffer_clear(&text);
    return mark;
}

bool cache_mark_is_current(enum cache_mark mark)
{
    return mark == CACHE_CURRENT || mark == CACHE_PARTLY_STUCK;
}
