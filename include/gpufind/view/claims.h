/* The claims on all hosts, with what is worth pointing out about each. */
#ifndef GPUFIND_VIEW_CLAIMS_H
#define GPUFIND_VIEW_CLAIMS_H

#include "gpufind/base/record.h"
#include "gpufind/fleet/snapshot.h"
#include "gpufind/view/page.h"

/* Adds nothing where there are none. */
void claims_render(const struct snapshot *snapshot, int width, struct page *page);
json_t *claims_write(const struct snapshot *snapshot);

#endif
