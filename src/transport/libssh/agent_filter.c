#include "gpufind/transport/libssh/agent_filter.h"

#include <sys/socket.h>

#include "gpufind/transport/agent.h"
#include "gpufind/transport/socket.h"
#include "gpufind/transport/wire.h"

enum { STACK_SIZE = 256 << 10 };

struct agent_filter {
    pthread_t thread;
    int client_fd, agent_fd;
    struct buffer listing; /* the answer to a request for the keys */
    struct buffer from_client, to_client, to_agent;
};

static void write_listing(const struct strings *keys, struct buffer *listing)
{
    buffer_add_bytes(listing, &(char){AGENT_IDENTITIES_ANSWER}, 1);
    wire_add_number(listing, keys->count);
    for (size_t i = 0; i < keys->count; i++) {
        struct buffer key = {0};
        wire_decode(keys->items[i], &key);
        wire_add_string(listing, buffer_text(&key), key.length);
        wire_add_string(listing, "", 0); /* the key's comment */
        buffer_clear(&key);
    }
}

static void handle_requests(struct agent_filter *filter)
{
    struct wire rest = wire_of(&filter->from_client);
    for (struct wire request; wire_read_string(&rest, &request);) {
        if (request.left > 0 && request.at[0] == AGENT_REQUEST_IDENTITIES)
            wire_add_string(&filter->to_client, filter->listing.data, filter->listing.length);
        else
            wire_add_string(&filter->to_agent, request.at, request.left);
    }
    buffer_drop_front(&filter->from_client, filter->from_client.length - rest.left);
}

static void *relay(void *argument)
{
    struct agent_filter *filter = argument;
    for (bool open = true; open;) {
        struct pollfd fds[] = {
            {filter->client_fd, filter->to_client.length > 0 ? POLLIN | POLLOUT : POLLIN},
            {filter->agent_fd, filter->to_agent.length > 0 ? POLLIN | POLLOUT : POLLIN}};
        poll(fds, COUNT_OF(fds), -1);
        open = socket_receive(filter->client_fd, &filter->from_client) &&
               socket_receive(filter->agent_fd, &filter->to_client);
        handle_requests(filter);
        open = open && socket_send(filter->client_fd, &filter->to_client) &&
               socket_send(filter->agent_fd, &filter->to_agent);
    }
    shutdown(filter->client_fd, SHUT_RDWR); /* libssh may be waiting for an answer */
    return NULL;
}

static void free_filter(struct agent_filter *filter)
{
    socket_close(&filter->client_fd);
    socket_close(&filter->agent_fd);
    buffer_clear(&filter->listing);
    buffer_clear(&filter->from_client);
    buffer_clear(&filter->to_client);
    buffer_clear(&filter->to_agent);
    free(filter);
}

struct agent_filter *agent_filter_start(int *fd, const struct strings *keys)
{
    int ends[2];
    bool paired = socket_pair(ends);
    struct agent_filter *filter = xcalloc(1, sizeof *filter);
    filter->agent_fd = *fd;
    filter->client_fd = ends[0];
    *fd = ends[1];
    socket_set_blocking(filter->client_fd, false);
    write_listing(keys, &filter->listing);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    bool started = paired && pthread_create(&filter->thread, &attributes, relay, filter) == 0;
    pthread_attr_destroy(&attributes);
    if (started)
        return filter;
    socket_close(fd);
    free_filter(filter);
    return NULL;
}

void agent_filter_stop(struct agent_filter *filter)
{
    if (!filter)
        return;
    shutdown(filter->client_fd, SHUT_RDWR);
    pthread_join(filter->thread, NULL);
    free_filter(filter);
}
