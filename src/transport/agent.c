#include "gpufind/transport/agent.h"

#include <math.h>
#include <openssl/evp.h>
#include <string.h>

#include "gpufind/base/clock.h"
#include "gpufind/base/lookup.h"
#include "gpufind/transport/socket.h"
#include "gpufind/transport/wire.h"

enum { MAX_ANSWER_LENGTH = 256 << 10 };

static const double LISTING_MAX_AGE = 2;

struct agent {
    struct agent_listing listing;
    double listed_at;
    bool in_progress;
};

struct agents {
    pthread_mutex_t lock;
    pthread_cond_t answered;
    struct lookup by_path;
    struct agent *known;
    size_t count;
};

static void add_key(struct agent_listing *listing, struct wire key)
{
    unsigned char *encoded = xcalloc(key.left * 2 + 4, 1);
    EVP_EncodeBlock(encoded, key.at, (int)key.left);
    strings_adopt(&listing->keys, (char *)encoded);
    struct wire type;
    if (wire_read_string(&key, &type) && memchr(type.at, '@', type.left))
        listing->has_certificate_or_sk = true;
}

/* Adds the keys in the agent's answer to `listing`. False while the answer is incomplete. */
static bool read_answer(const struct buffer *received, struct agent_listing *listing)
{
    const size_t header_size = 5; /* the kind of message and the number of keys */
    struct wire all = wire_of(received);
    struct wire answer;
    if (!wire_read_string(&all, &answer))
        return false;
    if (answer.left < header_size || answer.at[0] != AGENT_IDENTITIES_ANSWER)
        return true;
    answer = (struct wire){answer.at + header_size, answer.left - header_size};
    for (struct wire key, comment;
         wire_read_string(&answer, &key) && wire_read_string(&answer, &comment);)
        add_key(listing, key);
    return true;
}

static void request_listing(const char *path, struct agent_listing *listing,
                            struct attempt *attempt)
{
    int fd = socket_connect_local(path, attempt);
    struct buffer request = {0};
    struct buffer received = {0};
    buffer_add_bytes(&request, (const char[]){0, 0, 0, 1, AGENT_REQUEST_IDENTITIES}, 5);
    double deadline = clock_now() + fmin(attempt->timeout / 3, 3);
    bool open = fd >= 0 && socket_send(fd, &request);
    while (open && received.length < MAX_ANSWER_LENGTH && !read_answer(&received, listing)) {
        struct pollfd readable = {.fd = fd, .events = POLLIN};
        listing->silent = clock_now() >= deadline ||
                          !attempt_poll(attempt, &readable, 1, fmax(deadline - clock_now(), 0.001));
        open = !listing->silent && socket_receive(fd, &received);
    }
    socket_close(&fd);
    buffer_clear(&request);
    buffer_clear(&received);
}

bool agents_list(struct agents *agents, const char *path, struct agent_listing *listing,
                 struct attempt *attempt)
{
    *listing = (struct agent_listing){0};
    pthread_mutex_lock(&agents->lock);
    size_t position = agents->count;
    if (!lookup_find(&agents->by_path, path, &position)) {
        lookup_add(&agents->by_path, path, position);
        APPEND(agents->known, agents->count)->listed_at = -INFINITY;
    }
    bool in_time = true;
    while (in_time && agents->known[position].in_progress)
        in_time = attempt_wait(attempt, &agents->answered, &agents->lock);
    if (in_time && clock_now() - agents->known[position].listed_at > LISTING_MAX_AGE) {
        struct agent_listing fresh = {0};
        agents->known[position].in_progress = true;
        pthread_mutex_unlock(&agents->lock);
        request_listing(path, &fresh, attempt);
        pthread_mutex_lock(&agents->lock);
        strings_free(&agents->known[position].listing.keys);
        agents->known[position] = (struct agent){.listing = fresh, .listed_at = clock_now()};
        pthread_cond_broadcast(&agents->answered);
    }
    const struct agent_listing *known = &agents->known[position].listing;
    strings_extend(&listing->keys, &known->keys);
    listing->has_certificate_or_sk = known->has_certificate_or_sk;
    listing->silent = known->silent;
    pthread_mutex_unlock(&agents->lock);
    return attempt->trace.fault == FAULT_NONE;
}

void agents_forget(struct agents *agents)
{
    pthread_mutex_lock(&agents->lock);
    for (size_t i = 0; i < agents->count; i++)
        agents->known[i].listed_at = -INFINITY;
    pthread_mutex_unlock(&agents->lock);
}

struct agents *agents_new(void)
{
    struct agents *agents = xcalloc(1, sizeof *agents);
    pthread_mutex_init(&agents->lock, NULL);
    pthread_cond_init(&agents->answered, NULL);
    return agents;
}

void agents_free(struct agents *agents)
{
    for (size_t i = 0; i < agents->count; i++)
        strings_free(&agents->known[i].listing.keys);
    free(agents->known);
    lookup_free(&agents->by_path);
    pthread_cond_destroy(&agents->answered);
    pthread_mutex_destroy(&agents->lock);
    free(agents);
}
