#include "gpufind/remote/daemon/connections.h"

#include <math.h>

#include "gpufind/base/clock.h"
#include "gpufind/remote/worker.h"

struct call_transport {
    struct transport *transport;
    char *call;
    size_t users;
};

static struct call_transport *transport_of_call(const struct connections *connections,
                                                const char *call)
{
    for (size_t i = connections->count; i > 0; i--)
        if (text_equal(connections->all[i - 1]->transport->call, call))
            return connections->all[i - 1]->transport;
    struct call_transport *fresh = xcalloc(1, sizeof *fresh);
    fresh->transport = transport_new(&connections->options);
    fresh->call = xstrdup(call);
    return fresh;
}

static struct kept_connection *find_idle(const struct connections *connections,
                                         const struct probe_request *request)
{
    for (size_t i = 0; i < connections->count; i++) {
        const struct probe_request *own = &connections->all[i]->request;
        if (!connections->all[i]->in_use && text_equal(own->identity, request->identity) &&
            text_equal(own->config.targets[0].name, request->config.targets[0].name))
            return connections->all[i];
    }
    return NULL;
}

static struct kept_connection *add_connection(struct connections *connections,
                                              const struct probe_request *request)
{
    struct kept_connection *kept = xcalloc(1, sizeof *kept);
    kept->request = *request;
    kept->transport = transport_of_call(connections, request->call);
    kept->transport->users++;
    connection_init(&kept->connection, &kept->request.config.targets[0],
                    kept->transport->transport);
    link_disable_reconnection(kept->connection.link); /* that needs the new call's transport */
    *APPEND(connections->all, connections->count) = kept;
    return kept;
}

struct kept_connection *connections_acquire(struct connections *connections,
                                            struct probe_request *request, bool may_reuse)
{
    struct kept_connection *kept = may_reuse ? find_idle(connections, request) : NULL;
    bool is_reused = kept != NULL;
    if (!is_reused)
        kept = add_connection(connections, request);
    kept->connection.brief = request->brief;
    connection_set_paths(&kept->connection, &request->paths);
    if (is_reused) {
        const struct settings *wanted = &request->config.groups[0]->settings;
        kept->request.config.groups[0]->settings.timeout = wanted->timeout;
        kept->request.config.groups[0]->settings.persist = wanted->persist;
        kept->request.config.groups[0]->settings.reads_arguments = wanted->reads_arguments;
        probe_request_free(request);
    }
    kept->in_use = true;
    return kept;
}

struct kept_connection *connections_lend(struct connections *connections,
                                         const struct probe_request *request)
{
    struct kept_connection *kept = find_idle(connections, request);
    if (kept)
        kept->in_use = true;
    return kept;
}

void connections_release(struct connections *connections, struct kept_connection *kept)
{
    bool wanted = link_is_open(kept->connection.link) && !find_idle(connections, &kept->request);
    kept->idle_until = wanted ? clock_now() + kept->request.config.groups[0]->settings.persist : 0;
    kept->in_use = false;
    if (!wanted)
        connections_expire(connections, clock_now());
}

static void free_connection(struct kept_connection *kept)
{
    connection_free(&kept->connection);
    if (--kept->transport->users == 0) {
        transport_free(kept->transport->transport);
        free(kept->transport->call);
        free(kept->transport);
    }
    probe_request_free(&kept->request);
    free(kept);
}

double connections_expire(struct connections *connections, double now)
{
    double next = INFINITY;
    size_t count = 0;
    for (size_t i = 0; i < connections->count; i++) {
        struct kept_connection *kept = connections->all[i];
        if (!kept->in_use && kept->idle_until <= now) {
            free_connection(kept);
            continue;
        }
        next = kept->in_use ? next : fmin(next, kept->idle_until);
        connections->all[count++] = kept;
    }
    connections->count = count;
    return next;
}
