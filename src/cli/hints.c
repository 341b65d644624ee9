#include "gpufind/cli/hints.h"

#include <ctype.h>
#include <string.h>

#include "gpufind/base/buffer.h"
#include "gpufind/base/text.h"
#include "gpufind/base/utf8.h"
#include "gpufind/cli/commands.h"

/* The start of a hint. */
struct hint {
    size_t length;                 /* up to the place for the options; 0 if there is no hint */
    const struct command *command; /* NULL for one of OpenSSH's programs */
};

static struct hint find_hint(const char *text)
{
    static const char *const ssh_starts[] = {": ssh ", ": ssh-copy-id "};
    static const char *const own_starts[] = {"gpufind --command ", "gpufind "};
    for (size_t i = 0; i < COUNT_OF(ssh_starts); i++)
        if (text_starts(text, ssh_starts[i]) && !text_starts(text, ": ssh -G"))
            return (struct hint){strlen(ssh_starts[i]) - 1, NULL};
    for (size_t i = 0; i < COUNT_OF(own_starts); i++) {
        if (!text_starts(text, own_starts[i]))
            continue;
        size_t start = strlen(own_starts[i]);
        size_t length = strspn(text + start, TEXT_ALPHANUMERIC "-");
        const struct command *command =
            commands_find(units_label("%.*s", (int)length, text + start).text);
        return (struct hint){command ? start + length : 0, command};
    }
    return (struct hint){0};
}

void hints_protect(struct hints *hints, const char *text)
{
    if (text_has(text, "gpufind ") || text_has(text, ": ssh"))
        strings_adopt(&hints->protected, utf8_clean(text));
}

/* Where a message has the start of a hint. */
struct occurrence {
    const char *text;
    size_t at, length;
};

/* Whether the hint lies in the first `length` bytes of `foreign`, of which a part may be shown. */
static bool lies_in_part(const struct occurrence *hint, const char *foreign, size_t length)
{
    for (size_t i = 0; i + hint->length <= length; i++) {
        size_t before = MIN(i, hint->at);
        if (strncmp(foreign + i - before, hint->text + hint->at - before, before + hint->length) ==
            0)
            return true;
    }
    return false;
}

static bool lies_in(const struct occurrence *hint, const char *foreign)
{
    return foreign && lies_in_part(hint, foreign, strlen(foreign));
}

static bool lies_in_any(const struct occurrence *hint, const struct strings *foreign)
{
    bool found = false;
    for (size_t i = 0; !found && i < foreign->count; i++)
        found = lies_in(hint, foreign->items[i]);
    return found;
}

/* gpufind words a failed login itself. Other errors may quote the host, before a closing hint. */
static bool lies_in_error(const struct occurrence *hint, const struct host *host)
{
    static const char *const endings[] = {"; see gpufind doctor", "; see gpufind doctor --raw"};
    if (!host->error || host->status == HOST_AUTH || host->status == HOST_KEY)
        return false;
    size_t length = strlen(host->error);
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (text_ends(host->error, endings[i]))
            length -= strlen(endings[i]);
    return lies_in_part(hint, host->error, length);
}

static bool comes_from_host(const struct occurrence *hint, const struct host *host)
{
    const struct machine *machine = &host->machine;
    bool found = lies_in_error(hint, host) || lies_in_any(hint, &host->warnings);
    for (size_t i = 0; i < machine->claim_count; i++)
        found = found || lies_in(hint, machine->claims[i].note);
    for (size_t i = 0; i < machine->gpu_count; i++)
        for (size_t j = 0; j < machine->gpus[i].process_count; j++)
            found = found || lies_in(hint, machine->gpus[i].processes[j].name);
    return found;
}

static bool is_foreign(const struct hints *hints, const struct occurrence *hint)
{
    bool found = lies_in_any(hint, &hints->protected);
    const struct snapshot *snapshot =
        hints->poller ? poller_snapshot(hints->poller) : hints->document;
    for (size_t i = 0; !found && snapshot && i < snapshot->count; i++)
        found = comes_from_host(hint, snapshot->hosts[i]);
    return found;
}

static bool is_word_character(char character)
{
    return character && (isalnum((unsigned char)character) || strchr("/._-", character));
}

/* The quotation mark that is open after text[at], or 0. An apostrophe in a word is none. */
static int follow_quotes(int open, const char *text, size_t at)
{
    if (open)
        return text[at] == open && !isalnum((unsigned char)text[at + 1]) ? 0 : open;
    bool starts_word = at == 0 || strchr(" (=", text[at - 1]);
    return starts_word && strchr("'\"", text[at]) ? (unsigned char)text[at] : 0;
}

/* A value that a terminal must not be sent is spelt out, in the $'...' of bash and zsh. */
static void add_value(struct buffer *out, const char *value)
{
    char *shown = utf8_clean(value);
    if (text_equal(shown, value)) {
        buffer_add_quoted(out, value);
    } else {
        buffer_add(out, "$'");
        for (const char *at = value; *at; at++)
            if (strchr(TEXT_ALPHANUMERIC "/._-", *at))
                buffer_add_bytes(out, at, 1);
            else
                buffer_format(out, "\\x%02x", (unsigned char)*at);
        buffer_add(out, "'");
    }
    free(shown);
}

static void add_option(struct buffer *out, const struct command *command, const char *option,
                       const char *value)
{
    if (!value || (command && !command_options_with(command, option + strspn(option, "-"))))
        return;
    buffer_format(out, " %s ", option);
    add_value(out, value);
}

/* `rest` is what follows the command's name. */
static void add_options(struct buffer *out, const struct hints *hints,
                        const struct command *command, const char *rest)
{
    if (!command) {
        add_option(out, NULL, "-F", hints->ssh_config);
    } else if (hints->from && command_options_with(command, "from")) {
        add_option(out, command, "--from", hints->from);
        add_option(out, command, "--max-age", hints->max_age);
    } else {
        add_option(out, command, "-c", hints->config);
        add_option(out, command, "-F", hints->ssh_config);
        add_option(out, command, "--transport", hints->transport);
        for (size_t i = 0; !text_starts(rest, " HOST") && i < hints->hosts.count; i++)
            add_option(out, command, "-H", hints->hosts.items[i]);
    }
}

static char *complete(const struct hints *hints, const char *text, bool is_format)
{
    struct buffer out = {0};
    size_t copied = 0;
    int quote = 0;
    for (size_t at = 0; text[at]; at++) {
        quote = follow_quotes(quote, text, at);
        struct hint hint = quote ? (struct hint){0} : find_hint(text + at);
        if (hint.length == 0 || (hint.command && at > 0 && is_word_character(text[at - 1])))
            continue;
        struct buffer options = {0};
        add_options(&options, hints, hint.command, text + at + hint.length);
        if (options.data && !is_format &&
            is_foreign(hints, &(struct occurrence){text, at, hint.length}))
            buffer_clear(&options);
        buffer_add_bytes(&out, text + copied, at + hint.length - copied);
        copied = at + hint.length;
        for (const char *added = buffer_text(&options); *added; added++)
            buffer_format(&out, "%c%s", *added, is_format && *added == '%' ? "%" : "");
        buffer_clear(&options);
    }
    buffer_add(&out, text + copied);
    return buffer_detach(&out);
}

char *hints_complete(const struct hints *hints, const char *text)
{
    return complete(hints, text, false);
}

char *hints_complete_format(const struct hints *hints, const char *format)
{
    return complete(hints, format, true);
}

void hints_free(struct hints *hints)
{
    strings_free(&hints->hosts);
    strings_free(&hints->protected);
}
