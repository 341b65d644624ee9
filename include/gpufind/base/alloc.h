/* Allocation that cannot fail: running out of memory ends the program, here and nowhere else. */
#ifndef GPUFIND_BASE_ALLOC_H
#define GPUFIND_BASE_ALLOC_H

#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/param.h> /* MIN and MAX */

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Adds a zeroed element to `items`, increments `count`, and yields a pointer to the element. */
#define APPEND(items, count)                                                                       \
    ((items) = alloc_grow((items), (count), sizeof *(items)), &(items)[(count)++])

void *xcalloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *xrealloc(void *memory, size_t size) __attribute__((returns_nonnull));
char *xstrdup(const char *text); /* NULL gives NULL */
char *xstrndup(const char *text, size_t length) __attribute__((returns_nonnull));
char *xformat(const char *format, ...) PRINTF_LIKE(1) __attribute__((returns_nonnull));
char *xvformat(const char *format, va_list arguments)
    __attribute__((format(printf, 1, 0), returns_nonnull));

/* Frees the old string in `slot` and takes ownership of `text`. */
void alloc_replace(char **slot, char *text);
void *alloc_grow(void *items, size_t count, size_t size) __attribute__((returns_nonnull));
/* Returns `memory`, which a library allocated, or ends the program if `memory` is NULL. */
void *alloc_check(void *memory) __attribute__((returns_nonnull));
/* Call it before any thread starts. */
void alloc_setup(void);
/* `restore` runs before the program ends for lack of memory. */
void alloc_on_fatal(void (*restore)(void));
/* Like qsort, but `items` may be NULL if `count` is 0. */
void sort_items(void *items, size_t count, size_t size, int (*compare)(const void *, const void *));

#endif
