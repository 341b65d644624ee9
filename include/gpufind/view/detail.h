/* A row for each GPU and MIG instance, with its processes below it; and for each Slurm node. */
#ifndef GPUFIND_VIEW_DETAIL_H
#define GPUFIND_VIEW_DETAIL_H

#include "gpufind/view/matches.h"
#include "gpufind/view/page.h"

void detail_render(const struct snapshot *snapshot, const struct matches *matches, int width,
                   struct page *page);

#endif
