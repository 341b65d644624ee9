/* From the command line to the exit status. */
#ifndef GPUFIND_CLI_PROGRAM_H
#define GPUFIND_CLI_PROGRAM_H

struct options;

/* `serve` is the server, in the program that has one; else NULL. */
int program_run(int count, char **words, int (*serve)(struct options *options));

#endif
