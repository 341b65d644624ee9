/*
 * The last good reading of each host, a file each under $XDG_CACHE_HOME/gpufind. Nothing here can
 * fail: what cannot be read or written is simply not remembered.
 */
#ifndef GPUFIND_POLL_CACHE_H
#define GPUFIND_POLL_CACHE_H

#include "gpufind/fleet/host.h"

/* What has happened to a host since its reading. */
enum cache_mark { CACHE_CURRENT, CACHE_OUTDATED, CACHE_STUCK };

/* `identity` says where the host really is and how it is read. */
char *cache_path(const char *identity);
void cache_store(const char *path, const struct host *host);
/* NULL where nothing usable is there. The reading still has to be judged. */
struct host *cache_load(const char *path);
/* As cache_load, for the content of such a file. */
struct host *cache_parse(const char *text, size_t length);
/* Keeps the reading, as the last one seen, but stops it from standing in for a fresh one. */
void cache_set_mark(const char *path, enum cache_mark mark);
enum cache_mark cache_get_mark(const char *path);

#endif
