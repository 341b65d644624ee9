/*
 * How each entry of hosts.conf last fared, and where its reading is in the cache. An outcome is
 * filed by the entry's name, so that it can be found without resolving SSH settings. As with the
 * cache, errors are ignored.
 */
#ifndef GPUFIND_REMOTE_OUTCOME_H
#define GPUFIND_REMOTE_OUTCOME_H

#include "gpufind/config/config.h"
#include "gpufind/transport/transport.h"

struct outcome {
    char *fingerprint; /* of the SSH configuration under which the name had this outcome */
    char *reading;     /* the path of the cached reading, or NULL */
    enum host_status status;
    char *error;
    double down_since, failed_at; /* wall times; 0 if the host was read */
    bool slow;                    /* the failure kept its caller waiting */
    long long began_ms; /* when the try that wrote the file began; 0 if that is not known */
};

char *outcome_path(const struct transport *transport, const struct target *target);
/* Leaves a zeroed outcome, which is pending, if none is stored for this SSH configuration. */
void outcome_load(const char *path, const struct transport *transport, struct outcome *outcome);
/* Whether any process has stored the outcome of a try that began after the wall time `began`. */
bool outcome_is_superseded(const char *path, const struct transport *transport, double began);
/*
 * Stores how a try that took `seconds` ended, unless it is superseded. Sets the host's `down_since`
 * if it had failed before too. `reading` may be NULL.
 */
void outcome_store(const char *path, const struct transport *transport, const char *reading,
                   struct host *host, double began, double seconds);
/* Whether the host failed slowly, and so recently that it most likely will again. */
bool outcome_is_down(const struct outcome *outcome);
/*
 * The host as remembered. It counts as read only if the reading is current, tells of `paths`, and
 * is at most `max_age` old or, if that is 0, has not expired.
 */
struct host *outcome_host(const struct outcome *outcome, const struct target *target,
                          const struct strings *paths, double max_age);
void outcome_free(struct outcome *outcome);

#endif
