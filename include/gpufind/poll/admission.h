/*
 * How many hosts to start now. Starting thousands at once can starve healthy ones past their
 * deadlines, while a fixed window would let silent ones hold up the rest. So only a few may be at
 * work, and hosts that merely wait do not count until they make progress again.
 */
#ifndef GPUFIND_POLL_ADMISSION_H
#define GPUFIND_POLL_ADMISSION_H

#include <stdbool.h>
#include <stddef.h>

enum { ADMISSION_WINDOW = 32 };

enum processors {
    PROCESSORS_IDLE,    /* one would be, without us */
    PROCESSORS_BUSY,    /* or not known */
    PROCESSORS_SWAMPED, /* so hosts that seem to wait may be waiting for one */
};

struct admission {
    double parked_at; /* hosts without progress since then are only waiting */
};

/* What the hosts in flight are doing. */
struct flight {
    size_t count;
    size_t working; /* those with progress since `parked_at` */
    double last_progress;
};

size_t admission_room(struct admission *admission, const struct flight *flight,
                      size_t max_in_flight, double now, enum processors processors);
/* How long to wait before asking again. */
double admission_tick(void);
enum processors admission_processors(void);
/* Raises the limit on open files, and returns how many connections it allows. */
size_t admission_max_connections(void);

#endif
