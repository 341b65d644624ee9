/* The table of commands, and of all their options. */
#ifndef GPUFIND_CLI_COMMANDS_H
#define GPUFIND_CLI_COMMANDS_H

#include "gpufind/cli/command.h"

/* In the order of the help. The first is the default, and the list ends with NULL. */
extern const struct command *const commands[];

enum command_section { SECTION_FIND, SECTION_HOLD, SECTION_RUN, SECTION_SET_UP, SECTION_COUNT };

extern const char *const command_section_titles[SECTION_COUNT];

/* How a user comes to find a command. */
struct command_listing {
    enum command_section section;
    const char *brief;
    const char *synonyms; /* separated by spaces */
};

/* One for each of `commands`, in the same order. */
extern const struct command_listing command_listings[];

const struct command *commands_find(const char *name);
/* The name of the command that `word` is a synonym for or misspells, or NULL. */
const char *commands_suggest(const char *word);

struct option_list {
    const struct option_spec **specs;
    size_t count;
};

/*
 * Lists each option of `command` once, or of all commands if `command` is NULL. General options
 * come last. The caller frees `specs`. Options that share a name must agree on their letter, and on
 * whether they take a value.
 */
struct option_list commands_options(const struct command *command);

#endif
