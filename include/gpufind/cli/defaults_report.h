/* Tells the user, on stderr, where the settings of run and batch come from. */
#ifndef GPUFIND_CLI_DEFAULTS_REPORT_H
#define GPUFIND_CLI_DEFAULTS_REPORT_H

#include "gpufind/cli/defaults.h"

/* Names the project's file and the keys in use, and under --dry-run lists every setting. */
void defaults_report(const struct defaults *defaults, const struct given_options *given);

#endif
