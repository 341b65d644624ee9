/* Copies some of a project's files into a folder on a host, with rsync or tar. Nothing waits. */
#ifndef GPUFIND_SYNC_TRANSFER_H
#define GPUFIND_SYNC_TRANSFER_H

#include "gpufind/sync/tool.h"

struct transfer_order {
    const char *source;
    const struct strings *paths; /* relative to `source` */
    const char *target;          /* below the host's home; it must need no quoting */
    const char *basis;           /* older copies for rsync, relative to `target`; or NULL */
    bool host_has_rsync;
};

/* A zeroed transfer has not been started. */
struct transfer {
    struct tool tool;
    char *tar_script; /* while rsync runs: what to run if that fails */
    long files_done;
    long output_read;
    char last_byte;
    double last_news;
};

enum transfer_state { TRANSFER_RUNS, TRANSFER_DONE, TRANSFER_FAILED };

bool transfer_start(struct transfer *transfer, struct poller *poller, const char *host,
                    const struct transfer_order *order, struct error *error);
enum transfer_state transfer_step(struct transfer *transfer, struct error *error);
/* Stops the transfer if it still runs. */
void transfer_clear(struct transfer *transfer);

#endif
