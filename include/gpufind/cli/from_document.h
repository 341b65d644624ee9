/* --from: a snapshot out of a JSON document instead of from the hosts. */
#ifndef GPUFIND_CLI_FROM_DOCUMENT_H
#define GPUFIND_CLI_FROM_DOCUMENT_H

#include "gpufind/cli/options.h"
#include "gpufind/fleet/snapshot.h"

/* Chosen, judged and ranked by the options. Hosts whose reading has expired offer nothing. */
bool from_document_load(const struct options *options, struct snapshot *snapshot,
                        struct error *error);

#endif
