/* From the command line to the exit status. */
#ifndef GPUFIND_CLI_PROGRAM_H
#define GPUFIND_CLI_PROGRAM_H

int program_run(int count, char **words);

#endif
