/*
 * What a client and the daemon say to each other, a line of JSON at a time. A connection carries
 * one request. A probe is answered by any number of progress messages and then one result. A
 * request to borrow is answered by the terms, and goes on as loan.h says; or by hanging up. Both
 * ends are the same program, so the messages have no version.
 */
#ifndef GPUFIND_REMOTE_DAEMON_MESSAGE_H
#define GPUFIND_REMOTE_DAEMON_MESSAGE_H

#include "gpufind/base/buffer.h"
#include "gpufind/remote/probe.h"

/* The daemon sends progress this often, so that a client can tell that it has been stopped. */
#define MESSAGE_PROGRESS_INTERVAL 0.2

struct probe_request {
    struct config config; /* with the one target to probe, and the settings that a probe needs */
    char *call;           /* the same for all the requests of one run of gpufind */
    char *identity;       /* requests with the same identity may share a connection */
    bool brief;
    bool borrows; /* the client wants the connection itself, and no probe */
    struct strings paths;
};

struct probe_progress {
    enum step step;
    double seconds_left;
};

struct probe_result {
    struct host *host; /* still to be judged by the client's rules */
    enum fault fault;
    enum carrier carrier;
};

struct loan_terms {
    double age; /* of the login, in seconds */
    enum carrier carrier;
    const char *address; /* may be empty; once read, it is the message's */
};

/* Adds `message` to `output` as a line, and releases it. */
void message_add(struct buffer *output, json_t *message);
/* Removes the first line from `input`, and returns it; NULL if no line is complete. */
json_t *message_next(struct buffer *input);

json_t *message_of_request(const struct connection *connection, const char *call, bool borrows);
json_t *message_of_progress(struct probe_progress progress);
json_t *message_of_terms(struct loan_terms terms);
json_t *message_of_result(struct probe_result result);

/* Each returns false for a message of another kind. A request needs freeing either way. */
bool message_read_request(json_t *message, struct probe_request *request);
bool message_read_progress(json_t *message, struct probe_progress *progress);
bool message_read_terms(json_t *message, struct loan_terms *terms);
bool message_read_result(json_t *message, struct probe_result *result);
void probe_request_free(struct probe_request *request);

#endif
