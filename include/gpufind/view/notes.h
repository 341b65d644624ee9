/* What is wrong with hosts that were read: their warnings, and a lack of RAM or cores. */
#ifndef GPUFIND_VIEW_NOTES_H
#define GPUFIND_VIEW_NOTES_H

#include "gpufind/fleet/snapshot.h"
#include "gpufind/view/page.h"

/* "out of memory", "overloaded", both, or NULL. */
const char *notes_shortage(const struct host *host);
bool notes_any_shortage(const struct snapshot *snapshot);
/* A line for each warning and each shortage. */
void notes_render(const struct snapshot *snapshot, int width, struct page *page);

#endif
