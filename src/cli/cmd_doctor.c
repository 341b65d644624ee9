#include "gpufind/base/text.h"
#include "gpufind/base/utf8.h"
#include "gpufind/cli/command.h"
#include "gpufind/cli/output.h"
#include "gpufind/cli/session.h"

static const char *const step_names[STEP_COUNT] = {"settings", "name",  "TCP",
                                                   "host key", "login", "nvidia-smi"};

static const char *fix_for(const struct host *host, enum step step)
{
    static const char *const by_step[STEP_COUNT] = {
        [STEP_SETTINGS] = "run ssh -G on the host's name, and mend what it reports",
        [STEP_NAME] = "check the spelling and your VPN, or give it a HostName in ~/.ssh/config",
        [STEP_TCP] =
            "check that it is on and listens on that port; it may need a VPN or a ProxyJump",
        [STEP_HOST_KEY] = "its sshd is overloaded or turns you away; try again, or raise --timeout",
        [STEP_LOGIN] = "check that ssh to it works without delay; else raise --timeout",
        [STEP_COMMAND] = "raise --timeout, or have its admin run: nvidia-smi -pm 1",
    };
    if (host->status == HOST_KEY || host->status == HOST_AUTH)
        return "do as the line above says, then run gpufind doctor again";
    if (host->source == SOURCE_SLURM && step == STEP_COMMAND)
        return "check that scontrol show node works on the login node; if slow, raise its timeout";
    if (host->status == HOST_NO_DRIVER)
        return "have its admin install or reload the NVIDIA driver, or take it off the list";
    if (host->status == HOST_DEGRADED || text_has(host->error, "GPU"))
        return "a GPU is broken or lost; have its admin reset the GPU or restart the host";
    if (host->status == HOST_ERROR && step == STEP_COMMAND)
        return "check that its start-up files end quietly; gpufind doctor --raw shows its output";
    return by_step[step];
}

static struct line *add_step(struct page *page, const char *name, bool passed, double seconds)
{
    struct line *line = page_add_line(page);
    line_add(line, STYLE_PLAIN, "  %-11s", name);
    line_add(line, passed ? STYLE_FREE : STYLE_FAILED, "%-7s", passed ? "ok" : "FAILED");
    line_add(line, STYLE_DIM, "%7.1f ms  ", seconds * 1000);
    return line;
}

static void add_failure(struct page *page, const struct host *host, enum step step, int width)
{
    line_pad_to(page_add_line(page), 4);
    page_wrap(page, STYLE_FAILED,
              text_or(host->error, "it is degraded, so none of its GPUs is offered"), 4, width);
    line_add(page_add_line(page), STYLE_BOLD, "    fix: ");
    page_wrap(page, STYLE_PLAIN, fix_for(host, step), 9, width);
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

static void add_steps(struct page *page, const struct host *host, const struct probe_report *report,
                      int width)
{
    const struct trace *trace = &report->trace;
    bool failed_early = trace->fault != FAULT_NONE || host->status == HOST_NO_DRIVER;
    line_add(page_add_line(page), STYLE_BOLD, "%s", host->name);
    for (enum step step = 0; step <= trace->step; step++) {
        if (report->carrier == CARRIER_LOCAL && step != STEP_COMMAND)
            continue;
        add_finding(add_step(page,
                             step == STEP_COMMAND && host->source == SOURCE_SLURM
                                 ? "scontrol"
                                 : step_names[step],
                             !failed_early || step < trace->step, trace->seconds[step]),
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
    for (size_t i = 0; i < host->warnings.count; i++) {
        line_add(page_add_line(page), STYLE_NOTICE, "    warning: ");
        page_wrap(page, STYLE_PLAIN, host->warnings.items[i], 13, width);
    }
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

static int run(struct options *options)
{
    struct session session;
    int status = session_load(&session, options);
    if (status != EXIT_MET)
        return session_close(&session, status);
    struct poll_options poll_options = session_poll_options(options, 0);
    poll_options.keep_output = true;
    session.poller = poller_new(&session.config, &poll_options);
    const struct snapshot *snapshot = session_gather(&session);
    for (size_t i = 0; i < snapshot->count; i++) {
        const struct host *host = snapshot->hosts[i];
        const struct probe_report *report = poller_report(session.poller, host->name);
        struct page page = {0};
        if (options->raw)
            print_raw(host, &report->output);
        else
            add_steps(&page, host, report, output_width());
        output_page(&page);
    }
    return session_close(&session,
                         snapshot_totals(snapshot).hosts_read > 0 ? EXIT_MET : EXIT_UNREAD);
}

const struct command command_doctor = {
    .name = "doctor",
    .usage = "[OPTION...] [HOST...]",
    .summary = "show each step of reading a host, and how to mend a failure",
    .examples = "gpufind doctor gpu01\n"
                "gpufind doctor --raw gpu01\n",
    .topics = TOPICS_FLEET | TOPIC_DOCTOR,
    .described = TOPIC_DOCTOR | TOPIC_HOSTS,
    .run = run,
};
