#include "gpufind/remote/daemon/client.h"

#include <math.h>
#include <unistd.h>

#include "gpufind/base/clock.h"
#include "gpufind/base/json_input.h"
#include "gpufind/transport/socket.h"

/* A daemon that says nothing for this long has been stopped, or is stuck. */
static const double MAX_SILENCE = 5 * MESSAGE_PROGRESS_INTERVAL;

enum answer { ANSWER_PENDING, ANSWER_COMPLETE, ANSWER_NONE, ANSWER_SILENCE };

bool delegation_is_set(const struct delegation *delegation)
{
    return delegation->path || delegation->fd >= 0;
}

static enum answer read_messages(struct buffer *input, struct probe_result *result,
                                 struct attempt *attempt)
{
    enum answer answer = ANSWER_PENDING;
    for (json_t *message; answer == ANSWER_PENDING && (message = message_next(input));) {
        struct probe_progress progress;
        if (!message_read_progress(message, &progress)) {
            answer = message_read_result(message, result) ? ANSWER_COMPLETE : ANSWER_NONE;
        } else {
            /* The daemon's clock decides, since the probe may have had to wait for its turn. */
            attempt->deadline = clock_now() + fmax(progress.seconds_left, 0) + 2 * MAX_SILENCE;
            if (progress.step != attempt->trace.step)
                attempt_step(attempt, progress.step);
        }
        json_decref(message);
    }
    return answer;
}

static enum answer exchange(struct delegation *delegation, struct buffer *output,
                            struct probe_result *result, struct attempt *attempt)
{
    struct buffer input = {0};
    enum answer answer = ANSWER_PENDING;
    for (double heard = clock_now(); answer == ANSWER_PENDING;) {
        if (!socket_send(delegation->fd, output)) {
            answer = ANSWER_NONE;
            break;
        }
        delegation->sent = output->length == 0;
        struct pollfd fd = {delegation->fd, output->length > 0 ? POLLIN | POLLOUT : POLLIN};
        double progress = attempt->last_progress;
        if (!attempt_poll(attempt, &fd, 1, MESSAGE_PROGRESS_INTERVAL)) {
            answer = attempt->trace.fault == FAULT_CANCELLED ? ANSWER_COMPLETE : ANSWER_SILENCE;
        } else if (fd.revents) {
            attempt->last_progress = progress; /* a host that hangs must not seem to be working */
            heard = clock_now();
            bool open =
                socket_receive(delegation->fd, &input) && input.length <= JSON_INPUT_MAX_BYTES;
            answer = read_messages(&input, result, attempt);
            answer = answer == ANSWER_PENDING && !open ? ANSWER_NONE : answer;
        } else if (clock_now() > heard + MAX_SILENCE) {
            answer = ANSWER_SILENCE;
        }
    }
    buffer_clear(&input);
    return answer;
}

bool delegation_probe(struct delegation *delegation, const struct connection *connection,
                      struct probe_result *result, struct attempt *attempt)
{
    double deadline = attempt->deadline;
    struct buffer output = {0};
    message_add(&output, message_of_request(connection, delegation->call, false));

    *result = (struct probe_result){0};
    attempt->deadline = clock_now() + MAX_SILENCE;
    if (delegation->path)
        delegation->fd = socket_connect_local(delegation->path, attempt);
    attempt->deadline = fmax(deadline, clock_now() + 2 * MAX_SILENCE);
    enum answer answer =
        delegation->fd >= 0 ? exchange(delegation, &output, result, attempt) : ANSWER_NONE;
    if (answer == ANSWER_SILENCE && delegation->path)
        unlink(delegation->path); /* so that the next call starts a new daemon at once */
    socket_close(&delegation->fd);
    buffer_clear(&output);
    if (answer == ANSWER_COMPLETE)
        return true;
    delegation->path = NULL;
    delegation->sent = false;
    attempt_clear_fault(attempt);
    attempt_step(attempt, STEP_NAME);
    attempt->deadline = fmax(deadline, clock_now() + attempt->timeout / 2);
    return false;
}
