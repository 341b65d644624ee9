/* The claims on all hosts, with flags on those that are idle or break a rule. */
#ifndef GPUFIND_VIEW_CLAIMS_H
#define GPUFIND_VIEW_CLAIMS_H

#include "gpufind/base/record.h"
#include "gpufind/fleet/snapshot.h"
#include "gpufind/view/page.h"

/* Adds nothing to the page if there are no claims. */
void claims_render(const struct snapshot *snapshot, int width, struct page *page);
json_t *claims_write(const struct snapshot *snapshot);

#endif
