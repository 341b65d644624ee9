#include "gpufind/cli/help.h"

#include "gpufind/base/buffer.h"
#include "gpufind/cli/commands.h"
#include "gpufind/cli/output.h"

enum { WIDTH = 80, HELP_COLUMN = 30 };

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
    for (size_t i = 0; commands[i]; i++) {
        struct line *line = page_add_line(&page);
        line_add(line, STYLE_BOLD, "  %-12s", commands[i]->name);
        line_add(line, STYLE_PLAIN, "%s", commands[i]->summary);
    }
    add_text(&page,
             "Exit status: 0 met, 1 not met, 2 bad usage, 3 no host could be read.\n"
             "More: gpufind COMMAND --help, gpufind help options, man gpufind",
             0);
    output_page(&page);
}

void help_print_command(const struct command *command)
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
        const struct command_options *entry = command_options_with(command, options.specs[i]->name);
        if (entry && entry->help == HELP_EXPLAINS)
            add_option(&page, options.specs[i]);
        else
            buffer_item(&others, " ", "--%s", options.specs[i]->name);
    }
    free(options.specs);
    line_add(page_add_line(&page), STYLE_PLAIN, "Also (gpufind help options): ");
    page_wrap(&page, STYLE_PLAIN, buffer_text(&others), 2, WIDTH);
    buffer_clear(&others);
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
