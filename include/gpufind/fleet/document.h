/* A snapshot as the public JSON document, and back. */
#ifndef GPUFIND_FLEET_DOCUMENT_H
#define GPUFIND_FLEET_DOCUMENT_H

#include "gpufind/base/record.h"
#include "gpufind/fleet/snapshot.h"

enum { DOCUMENT_SCHEMA = 1 };

/* {"schema": 1, "time": ...}, which every JSON output starts from. */
json_t *document_new(double time);
/* Text, made a host at a time, since the tree for a large fleet would take many times the room. */
char *document_write(const struct snapshot *snapshot, bool indented);
/* A cluster's entry in "clusters". */
json_t *document_write_cluster(const struct host *host);
/* The snapshot owns its hosts, and is empty after a failure. */
bool document_read(const json_t *document, struct snapshot *snapshot, struct error *error);

#endif
