#include "gpufind/transport/channel.h"

#include <string.h>

#include "gpufind/base/clock.h"

extern const char embedded_channel_sh[];

enum { MAX_HELD_INPUT = 1 << 20, MAX_HELD_OUTPUT = 256 << 10, MAX_KEYS = 64 };

/* A connection that is not read cannot answer sshd's ClientAlive, but any request will do. */
static const double HELD_UP_INTERVAL = 3;

static struct buffer *requests(const struct channel *channel)
{
    return &link_stream(channel->link)->input;
}

void channel_start(struct channel *channel, struct link *link,
                   const struct channel_settings *settings, const char *command, const char *modes)
{
    *channel = (struct channel){.link = link,
                                .settings = settings,
                                .token = text_random(),
                                .with_terminal = modes != NULL,
                                .last_contact = clock_now()};
    const char *token = channel->token.text;
    struct buffer *script = requests(channel);
    buffer_format(script, "wait\n{\nsetsid sh -s 3<&0 <<'%s'\n%s", token, embedded_channel_sh);
    buffer_add_assignment(script, "gpufind_token", token);
    buffer_add_assignment(script, "gpufind_command", command);
    buffer_add_assignment(script, "gpufind_modes", text_or(modes, ""));
    bool were_sent = link_facts(link)->carrier == CARRIER_OPENSSH;
    for (size_t i = 0; !were_sent && i < settings->variables.count; i++)
        buffer_add_call(script, "offer", settings->variables.items[i], NULL);
    if (modes)
        buffer_add_call(script, "export",
                        units_label("TERM=%s", text_or(getenv("TERM"), "dumb")).text, NULL);
    /*
     * If the far end is killed, what it had yet to read is the user's data, and must never be run
     * as commands. So the link's shell goes on only if the token comes next.
     */
    buffer_format(script,
                  "open_channel\n%s\n"
                  "printf '\\036%%s gone\\n' %s\n"
                  "read -r gpufind_word && [ \"$gpufind_word\" = %s ] || exit\n"
                  "} 4>&2 2>/dev/null\n",
                  token, token, token);
}

static void handle_mark(struct channel *channel, struct channel_output *side, const char *mark)
{
    const char *space = strchr(mark, ' ');
    const char *value = space ? space + 1 : "";
    if (text_equal(mark, "begin")) {
        side->begun = true;
        if (!channel->with_terminal)
            channel->state = MAX(channel->state, CHANNEL_RUNNING);
    } else if (text_starts(mark, "terminal ")) {
        channel->terminal = units_label("%s", value);
        channel->state = MAX(channel->state, CHANNEL_RUNNING);
    } else if (text_starts(mark, "end ") && text_made_of(value, "0123456789")) {
        side->ended = true;
        channel->status = (int)units_leading_number(value);
    } else if (text_starts(mark, "taken ")) {
        channel->awaits_taking = false;
        channel->input_closed = channel->input_closed || !text_equal(value, "0");
    } else if (text_starts(mark, "done ")) {
        channel->script = text_equal(value, "0") ? SCRIPT_SUCCEEDED : SCRIPT_FAILED;
    } else if (!text_equal(mark, "pong")) {
        channel->state = channel->output.begun ? CHANNEL_LOST : CHANNEL_REFUSED;
    }
}

/* Moves the command's bytes to `side`, and keeps back what may be the start of a mark. */
static void read_marks(struct channel *channel, struct buffer *received,
                       struct channel_output *side)
{
    struct label prefix = units_label("\036%s ", channel->token.text);
    size_t prefix_length = strlen(prefix.text);
    while (received->length > 0) {
        const char *found = memmem(received->data, received->length, prefix.text, prefix_length);
        size_t plain = found ? (size_t)(found - received->data)
                             : received->length - buffer_overlap(received, prefix.text);
        if (side->begun && !side->ended)
            buffer_add_bytes(&side->data, received->data, plain);
        buffer_drop_front(received, plain);
        const char *end = found ? memchr(received->data, '\n', received->length) : NULL;
        if (!end)
            return;
        const char *mark = received->data + prefix_length;
        handle_mark(channel, side, units_label("%.*s", (int)strcspn(mark, "\r\n"), mark).text);
        buffer_drop_front(received, (size_t)(end + 1 - received->data));
    }
}

static void send_bytes(struct channel *channel, const char *request, const char *bytes,
                       size_t length)
{
    buffer_format(requests(channel), "%s %zu\n", request, length);
    buffer_add_bytes(requests(channel), bytes, length);
}

/* A few keys need no answer. After other input the rest waits, so the host holds one piece. */
static void send_input(struct channel *channel)
{
    if (channel->awaits_taking || channel->input_closed)
        return;
    if (channel->input.length > 0) {
        channel->awaits_taking = !channel->with_terminal || channel->input.length > MAX_KEYS;
        send_bytes(channel, channel->awaits_taking ? "input" : "keys", channel->input.data,
                   channel->input.length);
        buffer_drop_front(&channel->input, channel->input.length);
    } else if (channel->input_ended && !channel->with_terminal) {
        buffer_add(requests(channel), "close\n");
        channel->input_closed = true;
    }
}

static void keep_alive(struct channel *channel)
{
    bool held_up = channel_is_held_up(channel);
    double interval = held_up ? HELD_UP_INTERVAL : channel->settings->ping_interval;
    if (clock_now() < channel->last_contact + interval)
        return;
    if (!held_up && channel->pings++ >= channel->settings->max_pings)
        channel->state = CHANNEL_LOST;
    buffer_add(requests(channel), held_up ? "nothing\n" : "ping\n");
    channel->last_contact = clock_now();
}

bool channel_is_held_up(const struct channel *channel)
{
    return channel->output.data.length + channel->errors.data.length >= MAX_HELD_OUTPUT;
}

static bool uses_connection(const struct channel *channel)
{
    return channel->state <= CHANNEL_RUNNING &&
           (!channel_is_held_up(channel) || requests(channel)->length > 0);
}

void channel_watch(const struct channel *channel, struct pollfd fds[STREAM_FDS])
{
    stream_watch(link_stream(channel->link), uses_connection(channel), fds);
}

static void exchange(struct channel *channel)
{
    struct stream *stream = link_stream(channel->link);
    size_t before = stream->output.length + stream->errors.length;
    stream_exchange(stream);
    if (stream->output.length + stream->errors.length > before) {
        channel->last_contact = clock_now();
        channel->pings = 0;
    }
    read_marks(channel, &stream->output, &channel->output);
    read_marks(channel, &stream->errors, &channel->errors);
    if (channel->output.ended && channel->errors.ended)
        channel->state =
            channel->with_terminal && !*channel->terminal.text ? CHANNEL_REFUSED : CHANNEL_ENDED;
    else if (stream->ended)
        channel->state = CHANNEL_LOST;
}

void channel_step(struct channel *channel)
{
    if (uses_connection(channel))
        exchange(channel);
    if (channel->state != CHANNEL_RUNNING)
        return;
    send_input(channel);
    keep_alive(channel);
}

size_t channel_input_room(const struct channel *channel)
{
    bool takes_input =
        channel->state == CHANNEL_RUNNING && !channel->input_ended && !channel->input_closed;
    return takes_input ? MAX_HELD_INPUT - channel->input.length : 0;
}

void channel_resize(struct channel *channel, struct winsize size)
{
    buffer_format(requests(channel), "stty -F %s rows %u cols %u\n", channel->terminal.text,
                  size.ws_row, size.ws_col);
}

void channel_run_script(struct channel *channel, const char *script)
{
    send_bytes(channel, "script", script, strlen(script));
    channel->script = SCRIPT_RUNS;
}

void channel_finish(struct channel *channel)
{
    if (channel->state == CHANNEL_ENDED) {
        buffer_format(requests(channel), "end\n%s\n", channel->token.text);
        stream_exchange(link_stream(channel->link));
    } else {
        link_abort(channel->link);
    }
    buffer_clear(&channel->input);
    buffer_clear(&channel->output.data);
    buffer_clear(&channel->errors.data);
}
