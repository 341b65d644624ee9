/* The values of --grid, one on each line, and after a form feed the text that they are put into. */
#include "gpufind/base/text.h"
#include "gpufind/batch/jobfile.h"
#include "gpufind/batch/template.h"
#include "gpufind/job/shell_words.h"

#include "fuzz.h"

/* Larger grids only slow the fuzzer down. */
enum { MAX_COMBINATIONS = 50 };

/* However it is quoted, a value stays one word, and stays itself. */
static void check_quoting(const struct sweep *sweep)
{
    const char *name = sweep->names.items[0];
    char *line = xformat("x {%s} '{%s}' \"{%s}\"", name, name, name);
    char *filled =
        template_fill_line(line, &(struct combination){.sweep = sweep}, &(struct error){0});
    assert(filled);
    const char *rest = filled;
    struct strings words = shell_words_next(&rest);
    assert(words.count == 4 && !*rest);
    for (size_t i = 1; i < words.count; i++)
        assert(text_equal(words.items[i], sweep->values[0].items[0]));
    strings_free(&words);
    free(filled);
    free(line);
}

static void fill(const struct sweep *sweep, const char *text)
{
    struct jobfile file;
    struct error error;
    if (jobfile_parse(&file, "f", text, strlen(text), &REQUEST_DEFAULT, sweep, &error))
        jobfile_digest(&file);
    jobfile_free(&file);
    struct strings words = {0};
    strings_split(&words, text, "\n");
    if (words.count > 0) {
        jobfile_of_words(&file, &words, &REQUEST_DEFAULT, sweep, &error);
        jobfile_free(&file);
    }
    strings_free(&words);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const names[] = {"grid", "text"};
    struct sections input = fuzz_sections(data, size, names, COUNT_OF(names));
    struct strings options = {0};
    strings_split(&options, sections_find(&input, "grid"), "\n");
    struct sweep sweep;
    if (sweep_parse(&sweep, &options, &(struct error){0}) && options.count > 0) {
        check_quoting(&sweep);
        struct combination all = {.sweep = &sweep};
        memset(all.uses, true, sizeof all.uses);
        if (combination_count(&all) <= MAX_COMBINATIONS)
            fill(&sweep, text_or(sections_find(&input, "text"), ""));
    }
    sweep_free(&sweep);
    strings_free(&options);
    sections_free(&input);
    return 0;
}
