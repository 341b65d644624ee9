/* Full-screen output through curses. The terminal is restored however the program ends or stops. */
#ifndef GPUFIND_VIEW_SCREEN_H
#define GPUFIND_VIEW_SCREEN_H

#include "gpufind/base/error.h"
#include "gpufind/view/page.h"

bool screen_open(bool colour, struct error *error);
void screen_close(void);
/* Restores the terminal to its normal mode, until the next screen_draw. */
void screen_suspend(void);

bool screen_has_unicode(void);
void screen_size(int *width, int *height);
void screen_draw(const struct page *frame);
/* Returns the next key as a byte or an enum watch_key, or PRESSED_NOTHING. Never waits. */
int screen_key(void);
void screen_bell(void);

#endif
