/* The live view's list of hosts. */
#ifndef GPUFIND_VIEW_WATCH_HOSTS_H
#define GPUFIND_VIEW_WATCH_HOSTS_H

#include "gpufind/view/matches.h"
#include "gpufind/view/page.h"
#include "gpufind/view/watch.h"

/* A line of titles, then exactly one line for each of `rows`. */
void watch_hosts_render(const struct watch *watch, const struct snapshot *rows,
                        const struct matches *matches, int width, struct page *page);

#endif
