#include "gpufind/base/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "gpufind/base/units.h"
#include "gpufind/base/utf8.h"

struct regex {
    pcre2_code *code;
    pcre2_match_context *limits;
    char *source;
};

static struct regex *compile(const char *source, uint32_t options, struct error *error)
{
    int cause = 0;
    PCRE2_SIZE offset = 0;
    pcre2_code *code =
        pcre2_compile((PCRE2_SPTR)source, PCRE2_ZERO_TERMINATED, options, &cause, &offset, NULL);
    if (!code) {
        PCRE2_UCHAR reason[160];
        pcre2_get_error_message(cause, reason, sizeof reason);
        error_set(error, "'%s' is not a regular expression: %s", source, (const char *)reason);
        return NULL;
    }
    struct regex *regex = xcalloc(1, sizeof *regex);
    regex->code = code;
    regex->limits = alloc_check(pcre2_match_context_create(NULL));
    pcre2_set_match_limit(regex->limits,
                          200000); /* a bad pattern or line must not hang the program */
    regex->source = xstrdup(source);
    return regex;
}

struct regex *regex_compile(const char *source, struct error *error)
{
    return compile(source, PCRE2_CASELESS, error);
}

const char *regex_source(const struct regex *regex)
{
    return regex ? regex->source : "";
}

void regex_free(struct regex *regex)
{
    if (!regex)
        return;
    pcre2_code_free(regex->code);
    pcre2_match_context_free(regex->limits);
    free(regex->source);
    free(regex);
}

static bool run(const struct regex *regex, const char *subject, struct match *match)
{
    if (!subject)
        return false;
    pcre2_match_data *data = alloc_check(pcre2_match_data_create(MATCH_GROUPS, NULL));
    int groups = pcre2_match(regex->code, (PCRE2_SPTR)subject, PCRE2_ZERO_TERMINATED, 0, 0, data,
                             regex->limits);
    if (groups >= 0 && match) {
        const PCRE2_SIZE *offsets = pcre2_get_ovector_pointer(data);
        *match = (struct match){0};
        for (size_t i = 0; i < (size_t)groups; i++) {
            if (offsets[2 * i] != PCRE2_UNSET) {
                match->start[i] = subject + offsets[2 * i];
                match->length[i] = offsets[2 * i + 1] - offsets[2 * i];
            }
        }
    }
    pcre2_match_data_free(data);
    return groups >= 0;
}

bool regex_matches(const struct regex *regex, const char *subject)
{
    return run(regex, subject, NULL);
}

bool pattern_match(struct pattern *pattern, const char *subject, struct match *match)
{
    struct regex *regex = atomic_load(&pattern->compiled);
    if (!regex) {
        struct error error;
        struct regex *fresh = alloc_check(compile(pattern->source, 0, &error));
        pcre2_jit_compile(fresh->code,
                          PCRE2_JIT_COMPLETE); /* if it fails, matching is only slower */
        if (atomic_compare_exchange_strong(&pattern->compiled, &regex, fresh))
            regex = fresh;
        else
            regex_free(fresh);
    }
    return run(regex, subject, match);
}

char *pattern_capture(struct pattern *pattern, const char *subject)
{
    struct match match;
    return pattern_match(pattern, subject, &match) ? match_text(&match, 1) : NULL;
}

char *match_text(const struct match *match, int group)
{
    return match->start[group] ? utf8_clean_bytes(match->start[group], match->length[group]) : NULL;
}

long match_number(const struct match *match, int group)
{
    return match->length[group] > 0 ? units_leading_number(match->start[group]) : UNKNOWN;
}
