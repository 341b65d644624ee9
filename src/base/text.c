/* The successors of SHA256_Init load OpenSSL's providers first, which a prompt has no time for. */
#define OPENSSL_SUPPRESS_DEPRECATED

#include "gpufind/base/text.h"

#include <ctype.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "gpufind/base/alloc.h"

enum { MAX_SUGGESTED_LENGTH = 40 };

bool text_equal(const char *a, const char *b)
{
    return a && b && strcmp(a, b) == 0;
}

bool text_starts(const char *text, const char *prefix)
{
    return text && strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends(const char *text, const char *suffix)
{
    return text && strlen(text) >= strlen(suffix) &&
           strcmp(text + strlen(text) - strlen(suffix), suffix) == 0;
}

bool text_has(const char *text, const char *part)
{
    return text && strstr(text, part);
}

bool text_made_of(const char *text, const char *allowed)
{
    return text && *text && text[strspn(text, allowed)] == '\0';
}

const char *text_or(const char *text, const char *fallback)
{
    return text && *text ? text : fallback;
}

const char *text_plural(long count)
{
    return count == 1 ? "" : "s";
}

char *text_trim(char *text)
{
    text += strspn(text, " \t\r\n");
    size_t length = strlen(text);
    while (length > 0 && strchr(" \t\r\n", text[length - 1]))
        text[--length] = '\0';
    return text;
}

char *text_lower(char *text)
{
    for (char *at = text; *at; at++)
        if (*at >= 'A' && *at <= 'Z')
            *at = (char)(*at - 'A' + 'a');
    return text;
}

char *text_next_line(char **rest)
{
    char *line = *rest;
    if (!line || !*line)
        return NULL;
    char *end = line + strcspn(line, "\n");
    *rest = *end ? end + 1 : end;
    while (end > line && end[-1] == '\r')
        end--;
    *end = '\0';
    return line;
}

int text_natural_order(const char *a, const char *b)
{
    const char *left = a;
    const char *right = b;
    while (*left && *right) {
        if (!isdigit((unsigned char)*left) || !isdigit((unsigned char)*right)) {
            if (*left != *right)
                break;
            left++;
            right++;
            continue;
        }
        left += strspn(left, "0");
        right += strspn(right, "0");
        size_t digits = strspn(left, TEXT_DIGITS);
        size_t other_digits = strspn(right, TEXT_DIGITS);
        int order =
            digits == other_digits ? strncmp(left, right, digits) : COMPARE(digits, other_digits);
        if (order != 0)
            return order;
        left += digits;
        right += digits;
    }
    return *left == *right ? strcmp(a, b) : COMPARE((unsigned char)*left, (unsigned char)*right);
}

int text_position(const char *word, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (text_equal(word, names[i]))
            return (int)i;
    return -1;
}

/* Inserting, deleting or changing a character costs 1, and so does swapping two neighbours. */
static size_t edit_distance(const char *a, size_t rows, const char *b, size_t columns)
{
    size_t cost[MAX_SUGGESTED_LENGTH + 1][MAX_SUGGESTED_LENGTH + 1] = {{0}};
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            size_t best = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
            best = MIN(best, cost[i - 1][j - 1] + (a[i - 1] != b[j - 1]));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    }
    return cost[rows][columns];
}

void text_suggest(struct suggestion *suggestion, const char *candidate)
{
    size_t length = strlen(suggestion->word);
    if (length > MAX_SUGGESTED_LENGTH || strlen(candidate) > MAX_SUGGESTED_LENGTH)
        return;
    size_t distance = edit_distance(suggestion->word, length, candidate, strlen(candidate));
    if (distance <= 1 + length / 6 && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}

static struct token hexadecimal(const unsigned char *bytes, size_t count)
{
    struct token token = {{0}};
    for (size_t i = 0; i < 2 * count; i++)
        token.text[i] = "0123456789abcdef"[i % 2 ? bytes[i / 2] % 16 : bytes[i / 2] / 16];
    return token;
}

struct token text_digest(const char *text)
{
    unsigned char digest[SHA256_DIGEST_LENGTH] = {0};
    SHA256_CTX context;
    SHA256_Init(&context);
    SHA256_Update(&context, text, strlen(text));
    SHA256_Final(digest, &context);
    return hexadecimal(digest, 16);
}

static uint64_t random_bits(void)
{
    uint64_t bits = 0;
    if (getentropy(&bits, sizeof bits) != 0)
        abort();
    return bits;
}

struct token text_random(void)
{
    uint64_t bits = random_bits();
    return hexadecimal((const unsigned char *)&bits, sizeof bits);
}

double random_fraction(void)
{
    return (double)(random_bits() >> 11U) / (double)(UINT64_C(1) << 53U);
}
