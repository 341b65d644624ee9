#include "gpufind/transport/link.h"

#include <math.h>
#include <string.h>

#include "gpufind/base/clock.h"
#include "gpufind/base/file.h"
#include "gpufind/base/text.h"
#include "gpufind/transport/child_stream.h"
#include "gpufind/transport/frames.h"
#include "gpufind/transport/libssh/stream.h"
#include "gpufind/transport/libssh/support.h"
#include "gpufind/transport/openssh/bastion.h"
#include "gpufind/transport/openssh/log.h"
#include "gpufind/transport/penalty.h"
#include "gpufind/transport/settings/resolver.h"
#include "gpufind/transport/settings/ssh_environment.h"

extern const char embedded_shell_sh[];

enum { CHECK_OUTPUT_LIMIT = 1 << 20 };

static const double MIN_OPTIONAL_TIMEOUT = 1;
static const double SESSION_END_TIMEOUT = 2;

/* A kept connection's shell answers at once. After a laptop's sleep it may never answer. */
static const double MIN_ANSWER_TIMEOUT = 1;
static const double ANSWER_SHARE_OF_TIMEOUT = 0.25;

/* A batch takes turns with about five sets of functions. */
enum { KEPT_SETS = 8 };

/* A call, and the shell text that defines its functions. That may be NULL. */
struct script {
    const char *functions, *call;
};

struct link {
    bool reconnection_disabled, was_dead;
    struct transport *transport;
    const struct destination *destination;
    struct route route; /* from link_prepare until the connection is made */
    struct stream stream;
    struct link_facts facts;
    const struct resolver *resolver; /* gave the settings of the connection */
    bool uses_master;                /* the connection is a session of the user's ControlMaster */
    struct strings known_sets;       /* the sets of functions that the connection's shell holds */
};

struct link *link_new(struct transport *transport, const struct destination *destination)
{
    struct link *link = xcalloc(1, sizeof *link);
    link->transport = transport;
    link->destination = destination;
    return link;
}

void link_disable_reconnection(struct link *link)
{
    link->reconnection_disabled = true;
}

bool link_was_dead(const struct link *link)
{
    return link->was_dead;
}

bool link_is_open(const struct link *link)
{
    return link->stream.pump != NULL;
}

void link_close(struct link *link)
{
    stream_close(&link->stream, false);
    route_free(&link->route);
}

void link_abort(struct link *link)
{
    stream_close(&link->stream, true);
}

struct stream *link_stream(struct link *link)
{
    return &link->stream;
}

void link_release_session(struct link *link)
{
    if (!link_is_open(link) || !link->uses_master)
        return;
    /* The host counts the session until its shell has ended, so wait for that. */
    struct attempt attempt;
    attempt_begin(&attempt, SESSION_END_TIMEOUT, -1);
    attempt_start_clock(&attempt);
    buffer_add(&link->stream.input, "exit\n");
    while (!link->stream.ended && link->stream.pump(&link->stream, 0, &attempt))
        buffer_clear(&link->stream.output);
    link_close(link);
}

void link_free(struct link *link)
{
    link_close(link);
    strings_free(&link->known_sets);
    free(link->facts.endpoint);
    free(link->facts.login);
    free(link->facts.address);
    free(link);
}

const struct link_facts *link_facts(const struct link *link)
{
    return &link->facts;
}

static bool resolve(struct link *link, struct attempt *attempt)
{
    bool local = destination_is_local(link->destination);
    route_free(&link->route);
    if (!local && !transport_resolve(link->transport, link->destination, &link->route, attempt))
        return false;
    link->resolver = link->route.context.resolver;
    alloc_replace(&link->facts.endpoint, local ? xstrdup("local") : route_endpoint(&link->route));
    alloc_replace(&link->facts.login,
                  xstrdup(local ? account_name() : route_setting(&link->route, "user")));
    return true;
}

bool link_prepare(struct link *link, struct attempt *attempt)
{
    if (link->resolver && link->resolver != link->transport->resolver)
        link_close(link); /* the SSH configuration has changed */
    if (!link_is_open(link) && !resolve(link, attempt))
        return false;
    attempt_start_clock(attempt);
    return true;
}

static bool open_local(struct link *link, struct attempt *attempt)
{
    struct strings command = {0};
    strings_add_each(&command, "/bin/sh", "-s", NULL);
    link->facts.carrier = CARRIER_LOCAL;
    bool open = child_stream_open(&link->stream, &command, attempt);
    strings_free(&command);
    return open;
}

static bool open_openssh(struct link *link, struct attempt *attempt)
{
    struct strings command = {0};
    link->facts.carrier = CARRIER_OPENSSH;
    bool open = bastions_ssh_command(link->transport->bastions, &link->route, OPENSSH_SCRIPT, NULL,
                                     &command, attempt);
    strings_add(&command, STREAM_COMMAND);
    open = open && child_stream_open(&link->stream, &command, attempt) &&
           openssh_log_await_login(&link->route, &link->stream, attempt);
    strings_free(&command);
    return open;
}

/* Sets facts.reason where the host needs the system's ssh. False where the attempt failed. */
static bool check_libssh_support(struct link *link, struct attempt *attempt)
{
    struct strings defaults = {0};
    bool known = route_prepare_login(&link->route, attempt) &&
                 resolver_defaults(link->route.context.resolver, &defaults, attempt);
    if (known)
        link->facts.reason = link->transport->options.carrier == CARRIER_OPENSSH
                                 ? "--transport"
                                 : libssh_unsupported_feature(&link->route, &defaults);
    strings_free(&defaults);
    return known;
}

static void prepare_fallback(struct link *link, struct attempt *attempt)
{
    struct buffer unsent = link->stream.input;
    link->stream.input = (struct buffer){0};
    stream_close(&link->stream, false);
    link->stream.input = unsent;
    link->facts.reason = attempt->unsupported;
    attempt_clear_fault(attempt);
    attempt_step(attempt, STEP_NAME);
}

static bool log_in(struct link *link, struct attempt *attempt)
{
    if (!link->facts.reason) {
        bool open =
            libssh_stream_open(&link->stream, &link->route, link->transport->bastions, attempt);
        if (open || attempt->trace.fault != FAULT_UNSUPPORTED)
            return open;
        prepare_fallback(link, attempt);
    }
    bool libssh_only = link->transport->options.carrier == CARRIER_LIBSSH;
    if (libssh_only || !resolver_ssh(link->resolver))
        return attempt_fail(
            attempt, FAULT_OTHER, "%s needs the ssh program; %s", link->facts.reason,
            libssh_only ? "leave out --transport libssh" : "install openssh-client");
    return open_openssh(link, attempt);
}

static bool open_remote(struct link *link, struct attempt *attempt)
{
    if (!check_libssh_support(link, attempt))
        return false;
    link->uses_master = link->route.has_master;
    link->route.uses_openssh = link->facts.reason != NULL;
    link->facts.carrier = link->route.uses_openssh ? CARRIER_OPENSSH : CARRIER_LIBSSH;
    bool open = penalty_allows_login(&link->route, attempt) && log_in(link, attempt);
    penalty_record_login(&link->route, &attempt->trace);
    return open;
}

static bool open_stream(struct link *link, struct attempt *attempt)
{
    link->facts.opened = clock_wall();
    bool open = destination_is_local(link->destination) ? open_local(link, attempt)
                                                        : open_remote(link, attempt);
    alloc_replace(&link->facts.address, xstrdup(text_or(link->stream.address, NULL)));
    route_free(&link->route);
    return open;
}

static bool explain_early_end(const struct link *link, const struct frames *frames,
                              struct attempt *attempt)
{
    if (frames->begun)
        return attempt_fail(attempt, FAULT_OTHER,
                            "the connection was cut in the middle of the output");
    char *last = openssh_log_last_message(&link->stream.errors);
    if (!last)
        last = openssh_log_last_message(&link->stream.output);
    attempt_fail(attempt, FAULT_OTHER, "its shell ended without running sh%s%.200s",
                 last ? ": " : "", text_or(last, ""));
    free(last);
    return false;
}

/* The script has to begin by the time `begin_by`. */
static bool await_output(struct link *link, struct frames *frames, size_t limit, double begin_by,
                         struct attempt *attempt)
{
    struct stream *stream = &link->stream;
    double began = clock_now();
    double optional_by = INFINITY;
    for (;;) {
        frames_read(frames, &stream->output);
        stream_trim_errors(&stream->errors);
        if (frames->finished)
            return true;
        if (!frames->optional)
            optional_by = INFINITY;
        else if (isinf(optional_by))
            optional_by = clock_now() + fmax(MIN_OPTIONAL_TIMEOUT, clock_now() - began);
        double deadline = frames->begun ? optional_by : begin_by;
        if (frames->consumed + stream->output.length > limit)
            return attempt_fail(attempt, FAULT_OTHER, "it printed more than %zu MiB", limit >> 20U);
        if (stream->ended || clock_now() >= deadline)
            return explain_early_end(link, frames, attempt);
        if (!stream->pump(stream, isinf(deadline) ? 0 : fmax(deadline - clock_now(), 0.001),
                          attempt))
            return false;
    }
}

/* Sends the text unless the shell has it. Returns N, for the function define_N that runs it. */
static size_t send_functions(struct link *link, const char *functions)
{
    struct strings *known = &link->known_sets;
    for (size_t i = 0; i < known->count; i++)
        if (text_equal(known->items[i], functions))
            return i;
    if (known->count == KEPT_SETS)
        strings_free(known);
    buffer_format(&link->stream.input, "define_%zu() {\ntrue\n%s\n}\n", known->count, functions);
    strings_add(known, functions);
    return known->count - 1;
}

static void send_script(struct link *link, struct script script, const struct frames *frames)
{
    char *text = script.functions ? xformat("define_%zu\n%s",
                                            send_functions(link, script.functions), script.call)
                                  : NULL;
    frames_add_script(frames, text_or(text, script.call), &link->stream.input);
    free(text);
}

static bool run_once(struct link *link, struct script script, size_t limit, struct frames *frames,
                     struct attempt *attempt)
{
    bool fresh = !link_is_open(link);
    if (fresh) { /* queue the preamble now, so that the system's ssh sends it with the login */
        buffer_add(&link->stream.input, embedded_shell_sh);
        strings_free(&link->known_sets);
    }
    send_script(link, script, frames);
    bool ran = !fresh || open_stream(link, attempt);
    if (ran) {
        attempt_step(attempt, STEP_COMMAND);
        double answer_timeout =
            fmax(MIN_ANSWER_TIMEOUT, attempt->timeout * ANSWER_SHARE_OF_TIMEOUT);
        double begin_by = !fresh && attempt->repeatable ? clock_now() + answer_timeout : INFINITY;
        ran = await_output(link, frames, limit, begin_by, attempt);
    }
    if (!ran)
        stream_close(&link->stream, true);
    buffer_shrink(&link->stream.input); /* a kept connection may now rest for hours */
    buffer_shrink(&link->stream.output);
    if (!ran && frames->enough && attempt->trace.fault != FAULT_CANCELLED)
        attempt_clear_fault(attempt);
    return attempt->trace.fault == FAULT_NONE;
}

bool link_may_adopt(const struct link *link)
{
    return !link_is_open(link) && !ssh_environment_matters(&link->route.settings);
}

void link_adopt(struct link *link, struct stream stream, enum carrier carrier, const char *check,
                struct attempt *attempt)
{
    struct sections output = {0};
    struct frames frames = frames_new(&output);
    bool repeatable = attempt->repeatable;
    attempt->repeatable = true;
    link->stream = stream;
    strings_free(&link->known_sets);
    if (run_once(link, (struct script){.call = check}, CHECK_OUTPUT_LIMIT, &frames, attempt) &&
        sections_find(&output, "current")) {
        link->facts.carrier = carrier;
        link->uses_master = false;
        alloc_replace(&link->facts.address, xstrdup(text_or(stream.address, NULL)));
        route_free(&link->route);
    } else {
        link_abort(link);
        attempt_clear_fault(attempt);
        attempt_start_clock(attempt);
    }
    attempt->repeatable = repeatable;
    sections_free(&output);
}

bool link_run(struct link *link, const char *script, size_t limit, struct sections *output,
              struct attempt *attempt)
{
    return link_call(link, NULL, script, limit, output, attempt);
}

bool link_call(struct link *link, const char *functions, const char *call, size_t limit,
               struct sections *output, struct attempt *attempt)
{
    struct script script = {functions, call};
    bool kept = link_is_open(link);
    struct frames frames = frames_new(output);
    bool resolved = link->route.context.resolver != NULL;
    if (!kept && !resolved && !resolve(link, attempt))
        return false;
    if (run_once(link, script, limit, &frames, attempt))
        return true;
    /* A kept connection may have died unnoticed while the host is fine, so reconnect once. */
    if (!kept || frames.begun || attempt->trace.fault == FAULT_TIMEOUT ||
        attempt->trace.fault == FAULT_CANCELLED)
        return false;
    link->was_dead = link->reconnection_disabled;
    if (link->was_dead)
        return false;
    attempt_clear_fault(attempt);
    attempt_step(attempt, STEP_NAME);
    frames = frames_new(output);
    return resolve(link, attempt) && run_once(link, script, limit, &frames, attempt);
}
