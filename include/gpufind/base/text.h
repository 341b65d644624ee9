/* Small helpers for C strings. */
#ifndef GPUFIND_BASE_TEXT_H
#define GPUFIND_BASE_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TEXT_DIGITS "0123456789"
#define TEXT_ALPHANUMERIC TEXT_DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

/* These four tests return false if the text is NULL. */
bool text_equal(const char *a, const char *b);
bool text_starts(const char *text, const char *prefix);
bool text_ends(const char *text, const char *suffix);
bool text_has(const char *text, const char *part);

/* True if `text` is not empty and has only `allowed` characters. */
bool text_made_of(const char *text, const char *allowed);
const char *text_or(const char *text, const char *fallback);
const char *text_plural(long count); /* "s" or "" */

/* These three functions change the text in place. */
char *text_trim(char *text);
char *text_lower(char *text);
/* Cuts the next line off `*rest`, without its line ending; NULL at the end. */
char *text_next_line(char **rest);

/* Orders gpu2 before gpu10. */
int text_natural_order(const char *a, const char *b);
/* The position of `word` among `count` names, or -1. */
int text_position(const char *word, const char *const *names, size_t count);

/* For "did you mean": text_suggest keeps the candidate whose spelling is closest to `word`. */
struct suggestion {
    const char *word;
    const char *best; /* NULL while no candidate is close */
    size_t distance;
};
void text_suggest(struct suggestion *suggestion, const char *candidate);

/* 16 or 32 hexadecimal digits. Tokens are returned by value, so callers need no buffer. */
struct token {
    char text[33];
};
struct token text_digest(const char *text);
struct token text_random(void);
/* A random number in [0, 1). */
double random_fraction(void);

#endif
