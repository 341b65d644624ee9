#include "gpufind/view/history.h"

#include <string.h>

#include "gpufind/fleet/load.h"

static struct series *series_of(struct history *history, const char *host)
{
    size_t position = history->count;
    if (!lookup_find(&history->by_host, host, &position)) {
        lookup_add(&history->by_host, host, position);
        struct series *series = APPEND(history->all, history->count);
        for (size_t i = 0; i < HISTORY_LENGTH; i++)
            series->percents[i] = UNKNOWN;
    }
    return &history->all[position];
}

void history_record(struct history *history, const struct snapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->count; i++) {
        const struct host *host = snapshot->hosts[i];
        struct series *series = host_was_read(host) ? series_of(history, host->name) : NULL;
        if (!series || host->updated == series->updated)
            continue;
        memmove(series->percents, series->percents + 1,
                (HISTORY_LENGTH - 1) * sizeof *series->percents);
        series->percents[HISTORY_LENGTH - 1] = load_of(host).utilization_percent;
        series->updated = host->updated;
    }
}

const struct series *history_of(const struct history *history, const char *host)
{
    size_t position = 0;
    return lookup_find(&history->by_host, host, &position) ? &history->all[position] : NULL;
}

void history_free(struct history *history)
{
    lookup_free(&history->by_host);
    free(history->all);
    *history = (struct history){0};
}
