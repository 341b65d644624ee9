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

static bool parse_local(const char *text, double *wall)
{
    static const char *const formats[] = {
        "%H:%M",          "%H:%M:%S",          "%Y-%m-%d %H:%M",
        "%Y-%m-%dT%H:%M", "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S"};
    time_t now = time(NULL);
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        struct tm parts;
        localtime_r(&now, &parts);
        parts.tm_sec = 0;
        const char *end = strptime(text, formats[i], &parts);
        if (!end || *end)
            continue;
        int day = parts.tm_mday;
        struct tm tomorrow = parts;
        parts.tm_isdst = tomorrow.tm_isdst = -1;
        tomorrow.tm_mday++;
        *wall = (double)mktime(&parts);
        if (*wall < (double)now - MINUTE && !strchr(formats[i], '-'))
            *wall = (double)mktime(&tomorrow);
        return parts.tm_mday == day; /* mktime moves a date such as 31 April */
    }
    return false;
}

bool clock_parse_moment(const char *text, double *wall, struct error *error)
{
    double delay = 0;
    if (units_parse_time(text + (text[0] == '+'), &delay, error))
        *wall = clock_wall() + delay;
    else if (!clock_parse_utc(text, wall) && !parse_local(text, wall))
        return error_set(error, "'%s' is not a time; write 2h, 14:00 or '2027-01-05 14:00'", text);
    if (*wall < clock_wall() - MINUTE || *wall > clock_wall() + 366.0 * DAY)
        return error_set(error, "'%s' is not within the coming year; check the date", text);
    return true;
}
