#include "gpufind/base/buffer.h"
#include "gpufind/base/text.h"
#include "gpufind/cli/help.h"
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
    for (size_t i = 0; i < option_spec_count; i++) {
        if (command->described & option_specs[i].topic)
            add_option(&page, &option_specs[i]);
        else if (command_takes(command, &option_specs[i]))
            buffer_item(&others, " ", "--%s", option_specs[i].name);
    }
    line_add(page_add_line(&page), STYLE_PLAIN, "Also (gpufind help options): ");
    page_wrap(&page, STYLE_PLAIN, buffer_text(&others), 2, WIDTH);
    buffer_clear(&others);
    output_page(&page);
}

static int run(struct options *options)
{
    const char *subject = options->arguments.count > 0 ? options->arguments.items[0] : NULL;
    if (!subject) {
        help_print_overview();
    } else if (command_find(subject)) {
        help_print_command(command_find(subject));
    } else if (text_equal(subject, "options")) {
        struct page page = {0};
        for (size_t i = 0; i < option_spec_count; i++)
            add_option(&page, &option_specs[i]);
        output_page(&page);
    } else {
        return output_fail(EXIT_USAGE, "there is no help on '%s'; try gpufind help %s", subject,
                           text_or(command_suggest(subject), "options"));
    }
    return EXIT_MET;
}

const struct command command_help = {
    .name = "help",
    .usage = "[COMMAND | options]",
    .summary = "explain a command, or every option",
    .examples = "gpufind help pick\n"
                "gpufind help options\n",
    .operands = OPERANDS_OWN,
    .run = run,
};
