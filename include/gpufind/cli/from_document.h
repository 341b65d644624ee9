/* --from: a snapshot out of a JSON document instead of from the hosts. */
#ifndef GPUFIND_CLI_FROM_DOCUMENT_H
#define GPUFIND_CLI_FROM_DOCUMENT_H

#include "gpufind/cli/option_groups.h"
#include "gpufind/fleet/snapshot.h"

/* Chooses, judges and ranks the hosts by the options. An expired reading has no free GPUs. */
bool from_document_load(const struct session_options *options, struct snapshot *snapshot,
                        struct error *error);

#endif
