#include "gpufind/base/clock.h"

#include <math.h>
#include <string.h>
#include <time.h>

#ifdef CLOCK_BOOTTIME
#define STEADY_CLOCK CLOCK_BOOTTIME
#else
#define STEADY_CLOCK CLOCK_MONOTONIC
#endif

#define UTC_FORMAT "%Y-%m-%dT%H:%M:%SZ"

static double read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

double clock_now(void)
{
    return read_clock(STEADY_CLOCK);
}

double clock_wall(void)
{
    return read_clock(CLOCK_REALTIME);
}

int clock_ms_until(double deadline)
{
    return (int)ceil(fmin(fmax(deadline - clock_now(), 0), HOUR) * 1000);
}

struct label clock_format_utc(double wall)
{
    struct label label = {{0}};
    struct tm parts;
    if (gmtime_r(&(time_t){(time_t)wall}, &parts))
        strftime(label.text, sizeof label.text, UTC_FORMAT, &parts);
    return label;
}

struct label clock_format_local(double wall)
{
    struct label label = {{0}};
    struct tm then;
    struct tm today;
    if (!localtime_r(&(time_t){(time_t)wall}, &then) || !localtime_r(&(time_t){time(NULL)}, &today))
        return label;
    bool same_day = then.tm_yday == today.tm_yday && then.tm_year == today.tm_year;
    strftime(label.text, sizeof label.text, same_day ? "%H:%M" : "%b %d %H:%M", &then);
    return label;
}

bool clock_parse_utc(const char *text, double *wall)
{
    struct tm parts = {0};
    const char *end = text ? strptime(text, UTC_FORMAT, &parts) : NULL;
    if (!end || *end)
        return false;
    *wall = (double)timegm(&parts);
    return true;
}
