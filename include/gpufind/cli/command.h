/* The commands. Each lives in a file of its own, and is listed in command.c. */
#ifndef GPUFIND_CLI_COMMAND_H
#define GPUFIND_CLI_COMMAND_H

#include "gpufind/cli/options.h"

enum exit_status { EXIT_MET = 0, EXIT_UNMET = 1, EXIT_USAGE = 2, EXIT_UNREAD = 3 };

enum operands { OPERANDS_HOSTS, OPERANDS_OWN, OPERANDS_JOB /* hosts, then -- and a command */ };

#define TOPICS_FLEET (TOPIC_HOSTS | TOPIC_RULES)

struct command {
    const char *name;
    const char *usage; /* what follows the name */
    const char *summary;
    const char *examples;
    enum operands operands;
    unsigned topics;    /* the options that apply, besides TOPIC_GENERAL */
    unsigned described; /* those that its help explains; the rest it only names */
    int (*run)(struct options *options);
};

extern const struct command command_list, command_pick, command_watch, command_users, command_claim,
    command_claims, command_extend, command_release, command_run, command_batch, command_serve,
    command_init, command_doctor, command_completion, command_help;

/* Ends with NULL. */
extern const struct command *const commands[];

const struct command *command_find(const char *name);
/* The command that `word` most likely misspells, or NULL. */
const char *command_suggest(const char *word);
bool command_takes(const struct command *command, const struct option_spec *spec);

/* A command that passes on a job's status reports its own failures as 124 and 125. */
int command_own_status(const struct command *command, int status);

#endif
