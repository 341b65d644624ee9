/* Time, in seconds. */
#ifndef GPUFIND_BASE_CLOCK_H
#define GPUFIND_BASE_CLOCK_H

#include <stdbool.h>

#include "gpufind/base/units.h"

/* For deadlines: never set back, and it runs on while a laptop sleeps. */
double clock_now(void);
/* Since 1970, for what people and other machines see. */
double clock_wall(void);
/* The timeout for poll() that ends at `deadline`, a clock_now() time. */
int clock_ms_until(double deadline);

struct label clock_format_utc(double wall);   /* 2026-01-05T09:30:00Z */
struct label clock_format_local(double wall); /* 09:30 today, else Jan 05 09:30 */
bool clock_parse_utc(const char *text, double *wall);

/* A moment within the next year: a delay such as 2h, the next 14:00, or a date and time. */
bool clock_parse_moment(const char *text, double *wall, struct error *error);

#endif
