/* From the command line to options. */
#ifndef GPUFIND_CLI_ARGUMENTS_H
#define GPUFIND_CLI_ARGUMENTS_H

#include "gpufind/cli/options.h"

/* Reads on after a mistake, so that `options` knows the command; `error` holds the first. */
bool arguments_parse(int count, char **words, struct options *options, struct error *error);

#endif
