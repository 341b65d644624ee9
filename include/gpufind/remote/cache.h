/*
 * The last good reading of each host, in one file per host under $XDG_CACHE_HOME/gpufind. Nothing
 * here reports a failure: a reading that cannot be stored or loaded is simply not remembered.
 */
#ifndef GPUFIND_REMOTE_CACHE_H
#define GPUFIND_REMOTE_CACHE_H

#include "gpufind/fleet/host.h"

/* What has happened to a host since its reading was cached. */
enum cache_mark {
    CACHE_CURRENT,
    CACHE_OUTDATED,
    CACHE_STUCK,
    CACHE_PARTLY_STUCK, /* the reading is current, but one vendor's driver hung during it */
};

/* `identity` says where the host really is and how it is read. */
char *cache_path(const char *identity);
/* As cache_path, for what is kept in another folder of the cache. */
char *cache_path_in(const char *folder, const char *identity);
/* `began` is the wall time at which the try began. */
void cache_store(const char *path, const struct host *host, double began);
/* That time in milliseconds, or 0 if it is not known. */
long long cache_began_ms(const char *path);
/* NULL if the file is missing or unusable. The caller still has to judge the reading. */
struct host *cache_load(const char *path);
/* As cache_load, for the content of such a file. */
struct host *cache_parse(const char *text);
void cache_set_mark(const char *path, enum cache_mark mark);
enum cache_mark cache_get_mark(const char *path);
/* A reading that is not current is shown as last seen, and never replaces a probe. */
bool cache_mark_is_current(enum cache_mark mark);

#endif
