/* Lines that each stand for many hosts, so that a long table fits the screen. */
#ifndef GPUFIND_VIEW_FOLD_H
#define GPUFIND_VIEW_FOLD_H

#include "gpufind/view/matches.h"
#include "gpufind/view/page.h"

/* Each level folds all that the one before it does. */
enum fold_level {
    FOLD_NOTHING,
    FOLD_FULL_AND_FAILED, /* hosts with nothing free; those with one failure, or one warning */
    FOLD_UNSUITED,        /* those that miss the request; failures with one status */
};

/*
 * Returns the hosts of `rows` that keep a row, and adds lines for the others to `page`. The caller
 * frees `hosts`. Above FOLD_NOTHING, the machines after the first `max_rows` are folded as well,
 * unless pick would take them.
 */
struct snapshot fold_hosts(const struct snapshot *rows, const struct matches *matches,
                           enum fold_level level, size_t max_rows, int width, struct page *page);
/* One line for each of the first few warnings, which names all the hosts that have it. */
void fold_warnings(const struct snapshot *snapshot, int width, struct page *page);

#endif
