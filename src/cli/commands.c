#include "gpufind/cli/commands.h"

#include "gpufind/base/text.h"
#include "gpufind/cli/option_groups.h"

/* A row for each src/cli/cmd_NAME.c, which defines command_NAME. */
#define EACH_COMMAND(ROW)                                                                          \
    ROW(list)                                                                                      \
    ROW(pick)                                                                                      \
    ROW(watch)                                                                                     \
    ROW(users)                                                                                     \
    ROW(claim)                                                                                     \
    ROW(claims)                                                                                    \
    ROW(extend)                                                                                    \
    ROW(release)                                                                                   \
    ROW(run)                                                                                       \
    ROW(batch)                                                                                     \
    ROW(serve)                                                                                     \
    ROW(init)                                                                                      \
    ROW(doctor)                                                                                    \
    ROW(disconnect)                                                                                \
    ROW(completion)                                                                                \
    ROW(help)

#define DECLARATION(name) extern const struct command command_##name;
#define ADDRESS(name) &command_##name,

EACH_COMMAND(DECLARATION)
const struct command *const commands[] = {EACH_COMMAND(ADDRESS) NULL};

const struct command *commands_find(const char *name)
{
    for (size_t i = 0; commands[i]; i++)
        if (text_equal(commands[i]->name, name))
            return commands[i];
    return NULL;
}

const char *commands_suggest(const char *word)
{
    struct suggestion suggestion = {.word = word};
    for (size_t i = 0; commands[i]; i++)
        text_suggest(&suggestion, commands[i]->name);
    return suggestion.best;
}

static void add_group(struct option_list *list, const struct option_group *group)
{
    for (size_t i = 0; i < group->count; i++) {
        bool listed = false;
        for (size_t j = 0; j < list->count; j++)
            listed = listed || text_equal(list->specs[j]->name, group->specs[i].name);
        if (!listed)
            *APPEND(list->specs, list->count) = &group->specs[i];
    }
}

struct option_list commands_options(const struct command *command)
{
    struct option_list list = {0};
    for (size_t i = 0; commands[i]; i++) {
        const struct command_options *entry =
            !command || command == commands[i] ? commands[i]->options : NULL;
        for (; entry && entry->group; entry++)
            add_group(&list, entry->group);
    }
    add_group(&list, &general_group);
    return list;
}
