/* The ranked table: one row for each host, or with `detailed` for each GPU. */
#ifndef GPUFIND_VIEW_TABLE_H
#define GPUFIND_VIEW_TABLE_H

#include "gpufind/fleet/snapshot.h"
#include "gpufind/view/page.h"

void table_render(const struct snapshot *snapshot, bool detailed, int width, struct page *page);

#endif
