#include "gpufind/cli/command.h"

#include "gpufind/base/text.h"

const struct command *const commands[] = {
    &command_list,   &command_pick,       &command_watch,  &command_users,
    &command_claim,  &command_claims,     &command_extend, &command_release,
    &command_run,    &command_batch,      &command_serve,  &command_init,
    &command_doctor, &command_completion, &command_help,   NULL,
};

const struct command *command_find(const char *name)
{
    for (size_t i = 0; commands[i]; i++)
        if (text_equal(commands[i]->name, name))
            return commands[i];
    return NULL;
}

const char *command_suggest(const char *word)
{
    struct suggestion suggestion = {.word = word};
    for (size_t i = 0; commands[i]; i++)
        text_suggest(&suggestion, commands[i]->name);
    return suggestion.best;
}

bool command_takes(const struct command *command, const struct option_spec *spec)
{
    return ((command->topics | TOPIC_GENERAL) & spec->topic) != 0;
}

int command_own_status(const struct command *command, int status)
{
    enum { EXIT_NO_GPU = 124, EXIT_NOT_RUN = 125 };
    if (command->operands != OPERANDS_JOB || status == EXIT_MET || status > EXIT_UNREAD)
        return status;
    return status == EXIT_UNMET ? EXIT_NO_GPU : EXIT_NOT_RUN;
}
