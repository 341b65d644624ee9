/* Writes a snapshot as the public JSON document. */
#ifndef GPUFIND_FLEET_DOCUMENT_H
#define GPUFIND_FLEET_DOCUMENT_H

#include "gpufind/fleet/snapshot.h"

enum { DOCUMENT_SCHEMA = 1 };

/* {"schema": 1, "time": ...}, which every JSON output starts from. */
json_t *document_new(double time);
/* Returns text, made a host at a time: one JSON tree for a large fleet takes far more memory. */
char *document_write(const struct snapshot *snapshot, bool indented);
/* The array "clusters": each cluster that was read, without its nodes. */
json_t *document_write_clusters(const struct snapshot *snapshot);

#endif
