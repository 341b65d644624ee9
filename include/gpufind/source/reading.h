/* One reading of a host: joins the sources' parts into a script, and their results into a host. */
#ifndef GPUFIND_SOURCE_READING_H
#define GPUFIND_SOURCE_READING_H

#include "gpufind/source/source.h"

struct reading_part {
    const struct source *source;
    struct source_call call;
    bool asked;          /* the part is in the latest script */
    struct host *result; /* a GPU source's own host; NULL until its part has been read */
};

struct reading {
    struct reading_part *parts;
    size_t count;
    size_t output_limit;
    struct host *host;
};

/*
 * Asks each source of that kind in `table` for its part. Every call starts as a copy of `call`.
 * `memos` holds the sources' memos by name, from an earlier reading_finish.
 */
void reading_start(struct reading *reading, const struct source *const *table, enum host_kind kind,
                   const struct source_call *call, const struct sections *memos);
bool reading_has_next_script(const struct reading *reading);
/* The script to run next, or NULL if no source has anything more to ask. */
char *reading_next_script(struct reading *reading);
/*
 * Has the sources parse `output`, which holds all that the scripts have printed so far. If the
 * latest script did not run to its end, only the parts that it completed are parsed.
 */
void reading_parse(struct reading *reading, const struct sections *output, bool whole);
/* For doctor: the program of the GPU source that failed or found GPUs. NULL if all are absent. */
const char *reading_program(const struct reading *reading);
/* Whether a GPU source has found its driver hanging, though the script itself may have ended. */
bool reading_has_timeout(const struct reading *reading);
/*
 * Returns the host, which has failed only if no GPU source has succeeded. A source that was never
 * parsed fails as `failure` did. The GPU source that ran last is the main one: its GPUs come first,
 * and its driver version and its fault are preferred. `memos` is replaced.
 */
struct host *reading_finish(struct reading *reading, const struct host *failure,
                            struct sections *memos);

#endif
