#include "gpufind/cli/help.h"

#include "gpufind/base/buffer.h"
#include "gpufind/cli/commands.h"
#include "gpufind/cli/output.h"

enum { WIDTH = 80, HEIGHT = 24, HELP_COLUMN = 30, SECOND_COLUMN = 39 };
/* However many options a command has, this many of each group stay explained, such as -n and -m. */
enum { MIN_EXPLAINED = 2 };

static void add_text(struct page *page, const char *text, int indent)
{
    struct strings lines = {0};
    strings_split(&lines, text, "\n");
    for (size_t i = 0; i < lines.count; i++)
        line_add(page_add_line(page), STYLE_PLAIN, "%*s%s", indent, "", lines.items[i]);
    strings_free(&lines);
}

static void add_option(struct page *page, const struct option_spec *spec)
{
    struct line *line = page_add_line(page);
    line_add(line, STYLE_BOLD, "  %3s --%s",
             spec->letter ? units_label("-%c,", spec->letter).text : "", spec->name);
    if (spec->value)
        line_add(line, STYLE_PLAIN, spec->bare ? "[=%s]" : " %s", spec->value);
    line_pad_to(line, MAX(HELP_COLUMN, line->width + 2));
    line_add(line, STYLE_PLAIN, "%s", spec->help);
}

static void add_section(struct page *page, enum command_section section)
{
    line_add(page_add_line(page), STYLE_PLAIN, "%s:", command_section_titles[section]);
    struct line *line = NULL;
    for (size_t i = 0, listed = 0; commands[i]; i++) {
        if (command_listings[i].section != section)
            continue;
        if (listed++ % 2 == 0)
            line = page_add_line(page);
        else
            line_pad_to(line, SECOND_COLUMN);
        line_add(line, STYLE_BOLD, "  %-11s", commands[i]->name);
        line_add(line, STYLE_PLAIN, "%s", command_listings[i].brief);
    }
}

void help_print_overview(void)
{
    struct page page = {0};
    add_text(&page, "Examples:", 0);
    add_text(&page,
             "gpufind init 'gpu[01-08]'   # list your hosts, once\n"
             "gpufind                     # where is a GPU free?\n"
             "gpufind pick -n 2 -m 20G    # the best place for two GPUs\n",
             2);
    add_text(&page, "Usage: gpufind [COMMAND] [OPTION...] [HOST...]", 0);
    for (enum command_section section = 0; section < SECTION_COUNT; section++)
        add_section(&page, section);
    add_text(&page,
             "Exit status: 0 met, 1 not met, 2 bad usage, 3 no host could be read.\n"
             "More: gpufind COMMAND --help, gpufind help options, man gpufind",
             0);
    output_page(&page);
}

/* `explained` says, for each of the command's groups, how many of its options get a line. */
static struct page render_command(const struct command *command, const size_t *explained)
{
    struct page page = {0};
    add_text(&page, "Examples:", 0);
    add_text(&page, command->examples, 2);
    line_add(page_add_line(&page), STYLE_PLAIN, "Usage: gpufind %s %s", command->name,
             command->usage);
    add_text(&page, command->summary, 2);
    struct buffer others = {0};
    struct option_list options = commands_options(command);
    for (size_t i = 0; i < options.count; i++) {
        const struct option_spec *spec = options.specs[i];
        const struct command_options *entry = command_options_with(command, spec->name);
        if (entry && (size_t)(spec - entry->group->specs) < explained[entry - command->options])
            add_option(&page, spec);
        else
            buffer_item(&others, " ", "--%s", spec->name);
    }
    free(options.specs);
    line_add(page_add_line(&page), STYLE_PLAIN, "Also (gpufind help options): ");
    page_wrap(&page, STYLE_PLAIN, buffer_text(&others), 2, WIDTH);
    buffer_clear(&others);
    return page;
}

/* Takes a line from the group that has the most, or from the last of several such groups. */
static bool explain_less(size_t *explained, size_t count)
{
    size_t longest = 0;
    for (size_t i = 0; i < count; i++)
        if (explained[i] >= explained[longest])
            longest = i;
    if (count == 0 || explained[longest] <= MIN_EXPLAINED)
        return false;
    explained[longest]--;
    return true;
}

void help_print_command(const struct command *command)
{
    size_t count = 0;
    while (command->options && command->options[count].group)
        count++;
    size_t *explained = xcalloc(count, sizeof *explained);
    for (size_t i = 0; i < count; i++)
        if (command->options[i].help == HELP_EXPLAINS)
            explained[i] = command->options[i].group->count;
    struct page page = render_command(command, explained);
    while (page.count > HEIGHT && explain_less(explained, count)) {
        page_free(&page);
        page = render_command(command, explained);
    }
    free(explained);
    output_page(&page);
}

void help_print_options(void)
{
    struct page page = {0};
    struct option_list options = commands_options(NULL);
    for (size_t i = 0; i < options.count; i++)
        add_option(&page, options.specs[i]);
    free(options.specs);
    output_page(&page);
}
