/*
 * A channel runs one command in an open link's shell, with input, output and perhaps a terminal, as
 * a second ssh session would. It needs no login and runs no start-up files. channel.sh is its far
 * end. No function here waits: poll what channel_watch gives, and then call channel_step.
 */
#ifndef GPUFIND_TRANSPORT_CHANNEL_H
#define GPUFIND_TRANSPORT_CHANNEL_H

#include <sys/ioctl.h>

#include "gpufind/base/text.h"
#include "gpufind/base/units.h"
#include "gpufind/transport/link.h"

/* What the user's SSH settings ask of a session. */
struct channel_settings {
    struct strings variables; /* NAME=VALUE, from SendEnv */
    double ping_interval;
    long max_pings; /* unanswered in a row */
};

enum channel_state {
    CHANNEL_STARTING,
    CHANNEL_RUNNING,
    CHANNEL_ENDED,   /* `status` is the command's, and all its output has come */
    CHANNEL_REFUSED, /* the command surely did not start, since the host lacks a program */
    CHANNEL_LOST,
};

enum channel_script { SCRIPT_NONE, SCRIPT_RUNS, SCRIPT_SUCCEEDED, SCRIPT_FAILED };

struct channel_output {
    struct buffer data; /* for the caller to consume; the host is held up while there is much */
    bool begun, ended;
};

struct channel {
    enum channel_state state;
    int status;
    struct channel_output output, errors;
    struct buffer input; /* the caller adds to it, while channel_input_room allows */
    bool input_ended;    /* set by the caller */
    enum channel_script script;

    /* The rest is the channel's own. */
    struct link *link;
    const struct channel_settings *settings;
    struct token token;
    bool with_terminal;
    struct label terminal; /* its path on the host */
    bool awaits_taking, input_closed;
    double last_contact; /* the last sign of the host, or the last ping */
    long pings;
};

/* `modes` are the words for stty that set the command's terminal up, or NULL for no terminal. */
void channel_start(struct channel *channel, struct link *link,
                   const struct channel_settings *settings, const char *command, const char *modes);
void channel_watch(const struct channel *channel, struct pollfd fds[STREAM_FDS]);
void channel_step(struct channel *channel);
/* Whether the caller has yet to consume so much output that the host is no longer read. */
bool channel_is_held_up(const struct channel *channel);
size_t channel_input_room(const struct channel *channel);
void channel_resize(struct channel *channel, struct winsize size);
/* Runs a script beside the command. `script` tells how the first one that ends has fared. */
void channel_run_script(struct channel *channel, const char *script);
/* Leaves the link ready for scripts if the command has ended. Otherwise hangs up, and closes it. */
void channel_finish(struct channel *channel);

#endif
