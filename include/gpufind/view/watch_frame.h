/* One frame of the live view. */
#ifndef GPUFIND_VIEW_WATCH_FRAME_H
#define GPUFIND_VIEW_WATCH_FRAME_H

#include "gpufind/view/page.h"
#include "gpufind/view/watch.h"

/* Exactly `height` lines, none wider than `width`. */
void watch_frame_render(struct watch *watch, const struct snapshot *snapshot, int width, int height,
                        struct page *frame);

#endif
