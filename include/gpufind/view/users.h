/* The table of `gpufind users`: which GPUs each user holds. */
#ifndef GPUFIND_VIEW_USERS_H
#define GPUFIND_VIEW_USERS_H

#include "gpufind/fleet/snapshot.h"
#include "gpufind/view/page.h"

void users_render(const struct snapshot *snapshot, int width, struct page *page);

#endif
