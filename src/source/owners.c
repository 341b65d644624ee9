#include "gpufind/source/owners.h"

#include <string.h>

#include "gpufind/base/lookup.h"
#include "gpufind/base/regex.h"
#include "gpufind/base/text.h"

/* The table keeps the end of a long name, after three dots. */
static void complete_name(struct process *process, const char *command)
{
    if (!text_starts(process->name, "..."))
        return;
    const char *end = process->name + strlen("...");
    const char *found = *end ? strstr(command, end) : NULL;
    if (found)
        alloc_replace(&process->name, xstrndup(command, (size_t)(found - command) + strlen(end)));
}

static void apply_line(struct process *process, const char *line)
{
    /* A user's name may hold single spaces; its column is padded with more. */
    static struct pattern columns = {
        .source = "^\\s*\\d+\\s+(\\d+|-)\\s+(\\S+(?: \\S+)*)\\s\\s+(.*?)\\s+\\S$"};
    struct match match;
    if (!pattern_match(&columns, line, &match))
        return;
    process->age_seconds = match_number(&match, 1);
    alloc_replace(&process->user, match_text(&match, 2));
    char *command = match_text(&match, 3);
    complete_name(process, command);
    free(command);
}

static void guess_from_path(struct process *process)
{
    static struct pattern home = {
        .source = "(?:/(?:home\\d*|homes)|[/\\\\][Uu]sers)[/\\\\]([^/\\\\]+)[/\\\\]|^/(root)/"};
    struct match match;
    if (pattern_match(&home, process->name, &match))
        process->user = match_text(&match, match.start[1] ? 1 : 2);
}

void owners_apply(const char *listing, struct host *host)
{
    struct strings lines = {0};
    struct lookup by_pid = {0};
    strings_split(&lines, listing, "\r\n");
    for (size_t i = 0; i < lines.count; i++)
        lookup_add(
            &by_pid,
            units_number(units_leading_number(lines.items[i] + strspn(lines.items[i], " ")), "")
                .text,
            i);
    for (size_t i = 0; i < host->gpu_count; i++) {
        for (size_t j = 0; j < host->gpus[i].process_count; j++) {
            struct process *process = &host->gpus[i].processes[j];
            size_t line = 0;
            if (lookup_find(&by_pid, units_number(process->pid, "").text, &line))
                apply_line(process, lines.items[line]);
            if (!process->user)
                guess_from_path(process);
        }
    }
    lookup_free(&by_pid);
    strings_free(&lines);
}
