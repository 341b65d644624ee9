/*
 * A source is one way of learning about a host, such as nvidia-smi or the claim-dir. It adds a part
 * to the script that is run on the host, and parses the sections that its part printed. A part runs
 * in a shell of its own, so that it cannot disturb the others, unless it has `shares_shell`.
 */
#ifndef GPUFIND_SOURCE_SOURCE_H
#define GPUFIND_SOURCE_SOURCE_H

#include "gpufind/base/buffer.h"
#include "gpufind/base/sections.h"
#include "gpufind/config/settings.h"
#include "gpufind/place/place.h"

/* One source's share of one reading. */
struct source_call {
    const struct settings *settings;
    const char *login;
    bool was_stuck; /* the host's last reading timed out inside the script */
    bool brief;     /* the command only places work, so a cluster's jobs are not needed */
    const struct strings *paths; /* those that the command needs on the host; may be NULL */
    /* The source's own text, kept for its next call over the same connection. May be NULL. */
    char *memo;
    /* The source's part. If `read` adds to it, that is run too, and `read` is called again. */
    struct buffer script;
    bool absent; /* set by `read` if the host does not have what the source looks for */
};

struct source {
    const char *name;
    enum host_kind kind; /* of the hosts that it reads */
    size_t output_limit; /* in bytes; the limits of a host's sources add up */
    bool shares_shell;   /* the part disturbs no other, so it is spared a subshell */
    bool shows_owners;   /* the part calls show_owners, which the script defines once for all */
    bool can_be_brief;   /* it heeds `brief`, so such readings are cached apart */
    /* A source that adds nothing is left out of the reading. */
    void (*add_script)(struct source_call *call);
    /*
     * A GPU source fills a new host of its own, and sets its status or calls host_fail; the result
     * is merged with the other sources'. Any other source adds to the host itself, and only warns.
     */
    void (*read)(struct source_call *call, const struct sections *output, struct host *host);
    /* Adds each setting that changes what the source finds, so that the cache tells them apart. */
    void (*add_cache_key)(const struct settings *settings, struct buffer *key);
    const char *timeout_advice; /* doctor's fix for a part that hangs; NULL if it cannot */

    /* The rest is for GPU sources, which are those with a `program`. */
    const char *program; /* what the part asks, for messages */
    /*
     * Adds the variables that point a job at the GPUs: NAME=VALUE, or NAME to unset it. NULL if a
     * scheduler does that.
     */
    void (*add_variables)(const struct place *place, enum device_ids form,
                          struct strings *variables);
    /* Whether the rule below covers the GPU, which has a UUID and a known size. */
    bool (*can_judge_alone)(const struct host *host, const struct gpu *gpu);
    /*
     * Defines judge_gpus, as idle_rule.sh describes it. `by_index` is whether a job's variables
     * hold indices, which must then still mean the same cards.
     */
    void (*add_idle_rule)(const struct host *host, const struct settings *settings, bool by_index,
                          struct buffer *script);
};

#endif
