#include "gpufind/base/alloc.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

enum { EXIT_NO_MEMORY = 125 };

static void (*before_fatal)(void);

/*
 * Threads here are many, brief and mostly asleep. glibc would give each a heap of its own, grow it
 * by a system call for each page, and keep what the thread has freed from all the others.
 */
void alloc_setup(void)
{
#ifdef __GLIBC__
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_MXFAST, 0);
#endif
}

void alloc_on_fatal(void (*restore)(void))
{
    before_fatal = restore;
}

void *alloc_check(void *memory)
{
    if (memory)
        return memory;
    if (before_fatal)
        before_fatal();
    fputs("gpufind: out of memory; try fewer hosts at a time\n", stderr);
    _exit(EXIT_NO_MEMORY);
}

void *xcalloc(size_t count, size_t size)
{
    return alloc_check(calloc(count ? count : 1, size));
}

void *xrealloc(void *memory, size_t size)
{
    return alloc_check(realloc(memory, size));
}

char *xstrdup(const char *text)
{
    return text ? alloc_check(strdup(text)) : NULL;
}

char *xstrndup(const char *text, size_t length)
{
    return alloc_check(strndup(text, length));
}

char *xvformat(const char *format, va_list arguments)
{
    char *text = NULL;
    return alloc_check(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *xformat(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = xvformat(format, arguments);
    va_end(arguments);
    return text;
}

void alloc_replace(char **slot, char *text)
{
    free(*slot);
    *slot = text;
}

void *alloc_grow(void *items, size_t count, size_t size)
{
    /* The capacity is `count` rounded up to a power of two, so no array has to store it. */
    if (!items || (count & (count - 1)) == 0)
        items = xrealloc(items, (count ? count * 2 : 1) * size);
    memset((char *)items + count * size, 0, size);
    return items;
}

void sort_items(void *items, size_t count, size_t size, int (*compare)(const void *, const void *))
{
    if (count > 1)
        qsort(items, count, size, compare);
}
