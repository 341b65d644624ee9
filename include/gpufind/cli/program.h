/* From the command line to the exit status. */
#ifndef GPUFIND_CLI_PROGRAM_H
#define GPUFIND_CLI_PROGRAM_H

#include "gpufind/cli/command.h"

/* `serve` runs the serve command, in the program that contains the server; otherwise it is NULL. */
int program_run(int count, char **words,
                int (*serve)(void *options, const struct operands *operands));

#endif
