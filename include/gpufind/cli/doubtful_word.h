/* The first operand of a line without a command: a host, or a command that gpufind lacks? */
#ifndef GPUFIND_CLI_DOUBTFUL_WORD_H
#define GPUFIND_CLI_DOUBTFUL_WORD_H

#include "gpufind/cli/option_groups.h"
#include "gpufind/fleet/snapshot.h"

/* Whether there is such a word, and neither hosts.conf nor the SSH configuration lists it. */
bool doubtful_word_is_unknown(const struct session_options *options, const struct config *config);
/*
 * Refuses an unknown word that suggests a command and does not resolve. It may fork, so no thread
 * may have been started.
 */
bool doubtful_word_check(const struct session_options *options, struct error *error);
/* If an unknown word was taken for a host and that was not reached, points to the commands. */
void doubtful_word_note_failure(const struct session_options *options,
                                const struct snapshot *snapshot);

#endif
