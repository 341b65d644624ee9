#include "gpufind/base/text.h"
#include "gpufind/base/utf8.h"
#include "gpufind/claim/checkup.h"
#include "gpufind/cli/command.h"
#include "gpufind/cli/option_groups.h"
#include "gpufind/cli/output.h"
#include "gpufind/remote/poller.h"
#include "gpufind/remote/report.h"
#include "gpufind/session/session.h"
#include "gpufind/transport/attempt.h"
#include "gpufind/transport/transport.h"

struct doctor_options {
    struct session_options session;
    bool raw, json;
};

/* The last step is named after the program that it runs. */
static const char *const step_names[STEP_COMMAND] = {"settings", "name", "TCP", "host key",
                                                     "login"};

static const char *fix_for(const struct host *host, enum step step)
{
    static const char *const by_step[STEP_COUNT] = {
        [STEP_SETTINGS] = "run ssh -G on the host's name, and mend what it reports",
        [STEP_NAME] = "check the spelling and your VPN, or give it a HostName in ~/.ssh/config",
        [STEP_TCP] =
            "check that it is on and listens on that port; it may need a VPN or a ProxyJump",
        [STEP_HOST_KEY] = "its sshd is overloaded or turns you away; try again, or raise --timeout",
        [STEP_LOGIN] = "check that ssh to it works without delay; else raise --timeout",
        [STEP_COMMAND] = "check that its start-up files end quietly; --raw shows its output",
    };
    if (host->status == HOST_KEY || host->status == HOST_AUTH)
        return "do as the line above says, then run this again";
    if (host->status == HOST_DEGRADED)
        return ADVICE_BROKEN_GPU;
    return text_or(host->advice, by_step[step]);
}

/* Whether the host failed before its output could be parsed. */
static bool has_failed_early(const struct host *host, const struct probe_report *report)
{
    return report->trace.fault != FAULT_NONE || host->status == HOST_NO_DRIVER;
}

static const char *step_name(enum step step, const struct probe_report *report)
{
    return step < STEP_COMMAND ? step_names[step] : report->program;
}

static bool is_taken(enum step step, const struct probe_report *report)
{
    return report->carrier != CARRIER_LOCAL || step == STEP_COMMAND;
}

static struct line *add_step(struct page *page, const char *name, bool passed, double seconds)
{
    struct line *line = page_add_line(page);
    line_add(line, STYLE_PLAIN, "  %-11s", name);
    line_add(line, passed ? STYLE_FREE : STYLE_FAILED, "%-7s", passed ? "ok" : "FAILED");
    line_add(line, STYLE_DIM, "%7.1f ms  ", seconds * 1000);
    return line;
}

static void add_fix(struct page *page, const char *fix, int width)
{
    line_add(page_add_line(page), STYLE_BOLD, "    fix: ");
    page_wrap(page, STYLE_PLAIN, fix, 9, width);
}

static void add_failure(struct page *page, const struct host *host, enum step step, int width)
{
    line_pad_to(page_add_line(page), 4);
    page_wrap(page, STYLE_FAILED,
              text_or(host->error, "it is degraded, so none of its GPUs is offered"), 4, width);
    add_fix(page, fix_for(host, step), width);
}

static void add_finding(struct line *line, enum step step, const struct host *host,
                        const struct probe_report *report)
{
    if (step == STEP_SETTINGS && report->carrier != CARRIER_AUTO)
        line_add(line, STYLE_PLAIN, "%s%s%s", carrier_names[report->carrier],
                 report->reason ? ", because of " : "", text_or(report->reason, ""));
    if (step == STEP_TCP && host->address)
        line_add(line, STYLE_PLAIN, "%s", host->address);
    if (step == STEP_LOGIN && host->login)
        line_add(line, STYLE_PLAIN, "as %s", host->login);
}

static void add_warnings(struct page *page, const struct strings *warnings, int width)
{
    for (size_t i = 0; i < warnings->count; i++) {
        line_add(page_add_line(page), STYLE_NOTICE, "    warning: ");
        page_wrap(page, STYLE_PLAIN, warnings->items[i], 13, width);
    }
}

static void add_steps(struct page *page, const struct host *host, const struct probe_report *report,
                      int width)
{
    const struct trace *trace = &report->trace;
    bool failed_early = has_failed_early(host, report);
    line_add(page_add_line(page), STYLE_BOLD, "%s", host->name);
    for (enum step step = 0; step <= trace->step; step++) {
        if (!is_taken(step, report))
            continue;
        add_finding(add_step(page, step_name(step, report), !failed_early || step < trace->step,
                             trace->seconds[step]),
                    step, host, report);
    }
    if (!failed_early) {
        struct line *line = add_step(page, "parse", host_was_read(host), report->parse_seconds);
        if (host_was_read(host))
            line_add(line, STYLE_PLAIN, "%ld GPU%s, %ld free", host_gpu_total(host),
                     text_plural(host_gpu_total(host)), host->free_gpus);
    }
    if (host->status != HOST_OK)
        add_failure(page, host, trace->step, width);
    add_warnings(page, &host->warnings, width);
    /* One vendor's GPUs were read, and the other's were not. */
    if (host->status == HOST_OK && host->advice)
        add_fix(page, host->advice, width);
}

static void print_raw(const struct host *host, const struct sections *output)
{
    output_line("==> %s: %s%s%s", host->name, host_status_names[host->status],
                host->error ? ": " : "", text_or(host->error, ""));
    for (size_t i = 0; i < output->names.count; i++) {
        char *name = utf8_clean(output->names.items[i]);
        char *text = utf8_clean_lines(output->texts.items[i]);
        if (*text)
            output_line("--> %s\n%s", name, text);
        free(text);
        free(name);
    }
}

struct checkup {
    char *host;
    struct task task;
};

/* One for each host, and then a zeroed one. Only a machine that was read gets a task. */
static struct checkup *run_checkups(struct session *session)
{
    const struct snapshot *snapshot = poller_snapshot(session->poller);
    size_t count = snapshot->count;
    struct checkup *checkups = xcalloc(count + 1, sizeof *checkups);
    for (size_t i = 0; i < count; i++) {
        const struct host *host = snapshot->hosts[i];
        checkups[i].host = xstrdup(host->name);
        checkups[i].task.done = host_is_cluster(host) || !host_was_read(host);
    }
    for (size_t i = 0; i < count; i++)
        if (!checkups[i].task.done)
            checkup_send(poller_remote(session->poller), checkups[i].host, &checkups[i].task);
    for (size_t i = 0; i < count; i++)
        session_await_task(session, &checkups[i].task);
    return checkups;
}

static struct strings checkup_warnings(const struct host *host, const struct task *checkup)
{
    struct strings warnings = {0};
    if (checkup->ran)
        checkup_read(&checkup->output, host_account(host), &warnings);
    else if (checkup->error.text[0])
        strings_adopt(&warnings, xformat("its set-up was not checked: %s", checkup->error.text));
    return warnings;
}

static json_t *write_step(const char *name, bool passed, double seconds)
{
    return json_pack("{so sb sf}", "name", json_text(name), "ok", passed, "seconds", seconds);
}

static json_t *write_steps(const struct host *host, const struct probe_report *report)
{
    const struct trace *trace = &report->trace;
    bool failed_early = has_failed_early(host, report);
    json_t *steps = json_array();
    for (enum step step = 0; step <= trace->step; step++)
        if (is_taken(step, report))
            json_array_append_new(steps, write_step(step_name(step, report),
                                                    !failed_early || step < trace->step,
                                                    trace->seconds[step]));
    if (!failed_early)
        json_array_append_new(steps,
                              write_step("parse", host_was_read(host), report->parse_seconds));
    return steps;
}

static json_t *write_raw(const struct sections *output)
{
    json_t *parts = json_array();
    for (size_t i = 0; i < output->names.count; i++) {
        char *name = utf8_clean(output->names.items[i]);
        char *text = utf8_clean_lines(output->texts.items[i]);
        json_array_append_new(parts, json_pack("{ss ss}", "name", name, "text", text));
        free(text);
        free(name);
    }
    return parts;
}

static json_t *write_host(const struct host *host, const struct probe_report *report,
                          const struct task *checkup, bool raw)
{
    struct strings warnings = checkup_warnings(host, checkup);
    strings_extend(&warnings, &host->warnings);
    const char *fix = host->status == HOST_OK ? host->advice : fix_for(host, report->trace.step);
    if (host->status == HOST_KEY || host->status == HOST_AUTH)
        fix = host->error; /* it names the fix itself */
    json_t *entry =
        json_pack("{so ss so so so so so}", "name", json_text(host->name), "status",
                  host_status_names[host->status], "error", json_text(host->error), "fix",
                  json_text(fix), "steps", write_steps(host, report), "warnings",
                  json_texts(&warnings), "raw", raw ? write_raw(&report->output) : json_null());
    strings_free(&warnings);
    return entry;
}

static void print_host(const struct host *host, const struct probe_report *report,
                       const struct task *checkup)
{
    struct page page = {0};
    struct strings warnings = checkup_warnings(host, checkup);
    add_steps(&page, host, report, output_width());
    add_warnings(&page, &warnings, output_width());
    output_page(&page);
    strings_free(&warnings);
}

static int run(void *given, const struct operands *operands)
{
    (void)operands;
    const struct doctor_options *options = given;
    struct session session;
    int status = session_open(&session, &options->session,
                              (struct poll_options){.keep = true, .keep_output = true});
    if (status != EXIT_MET)
        return session_close(&session, status);

    transport_forgive(poller_transport(session.poller));
    session_gather(&session);
    struct checkup *checkups = run_checkups(&session);
    const struct snapshot *snapshot = poller_snapshot(session.poller);
    json_t *hosts = options->json ? json_array() : NULL;
    for (struct checkup *checkup = checkups; checkup->host; checkup++) {
        const struct host *host = snapshot_find(snapshot, checkup->host);
        const struct probe_report *report = poller_report(session.poller, host->name);
        if (hosts)
            json_array_append_new(hosts, write_host(host, report, &checkup->task, options->raw));
        else if (options->raw)
            print_raw(host, &report->output);
        else
            print_host(host, report, &checkup->task);
        task_clear(&checkup->task);
        free(checkup->host);
    }
    free(checkups);
    if (hosts)
        output_members(json_pack("{so}", "hosts", hosts));
    return session_close(&session,
                         snapshot_totals(snapshot).hosts_read > 0 ? EXIT_MET : EXIT_UNREAD);
}

#define AT(member) offsetof(struct doctor_options, member)

static const struct option_spec specs[] = {
    {"raw", 0, NULL, OPTION_FLAG, AT(raw), "print what the host printed, for a bug report"},
};

static const struct command_options groups[] = {
    {&(const struct option_group){OPTION_SPECS(specs)}, 0, HELP_EXPLAINS},
    {&json_group, AT(json), HELP_NAMES},
    {&hosts_group, AT(session), HELP_EXPLAINS},
    {&rules_group, AT(session), HELP_NAMES},
    {NULL},
};

const struct command command_doctor = {
    .name = "doctor",
    .usage = "[OPTION...] [HOST...]",
    .summary = "show each step of reading a host, and how to mend a failure",
    .examples = "gpufind doctor gpu01\n"
                "gpufind doctor --raw gpu01\n",
    .options_size = sizeof(struct doctor_options),
    .options = groups,
    .run = run,
};
