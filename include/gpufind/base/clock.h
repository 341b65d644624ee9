/* Time, in seconds. */
#ifndef GPUFIND_BASE_CLOCK_H
#define GPUFIND_BASE_CLOCK_H

#include <stdbool.h>

#include "gpufind/base/units.h"

/* The clock for deadlines. It is never set back, and keeps running while a laptop sleeps. */
double clock_now(void);
/* Seconds since 1970, for times that people or other machines see. */
double clock_wall(void);
/* The poll() timeout that lasts until `deadline`, which is a clock_now() time. */
int clock_ms_until(double deadline);

struct label clock_format_utc(double wall);   /* 2026-01-05T09:30:00Z */
struct label clock_format_local(double wall); /* 09:30 today, else Jan 05 09:30 */
bool clock_parse_utc(const char *text, double *wall);

/* Parses a time within the next year: a delay (2h), a time of day (14:00), or a date and time. */
bool clock_parse_moment(const char *text, double *wall, struct error *error);

#endif
