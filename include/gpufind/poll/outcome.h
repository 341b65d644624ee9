/*
 * How each entry of hosts.conf last fared, and where its reading is in the cache. An outcome is
 * filed by the entry's name, so that it can be found without resolving SSH settings. As with the
 * cache, errors are ignored.
 */
#ifndef GPUFIND_POLL_OUTCOME_H
#define GPUFIND_POLL_OUTCOME_H

#include "gpufind/config/config.h"
#include "gpufind/transport/transport.h"

struct outcome {
    char *fingerprint; /* of the SSH configuration under which the name had this outcome */
    char *reading;     /* the path of the cached reading, or NULL */
    enum host_status status;
    char *error;
    double down_since, failed_at; /* wall times; 0 if the host was read */
    bool slow;                    /* the failure kept its caller waiting */
};

char *outcome_path(const struct transport *transport, const struct target *target);
/* Leaves a zeroed outcome, which is pending, if none is stored for this SSH configuration. */
void outcome_load(const char *path, const struct transport *transport, struct outcome *outcome);
/*
 * Stores how a probe that took `seconds` ended. Sets the host's `down_since` if it had failed
 * before too. `reading` may be NULL.
 */
void outcome_store(const char *path, const struct transport *transport, const char *reading,
                   struct host *host, double seconds);
/* Whether the host failed slowly, and so recently that it most likely will again. */
bool outcome_is_down(const struct outcome *outcome);
/* The host as remembered: read if the reading is current and at most `max_age` old, else not. */
struct host *outcome_host(const struct outcome *outcome, const struct target *target,
                          double max_age);
void outcome_free(struct outcome *outcome);

#endif
