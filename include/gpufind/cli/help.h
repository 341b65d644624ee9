/* Help, from the tables of commands and options. Each text fits 80 columns by 24 lines. */
#ifndef GPUFIND_CLI_HELP_H
#define GPUFIND_CLI_HELP_H

#include "gpufind/cli/command.h"

void help_print_overview(void);
void help_print_command(const struct command *command);
void help_print_options(void);

#endif
