#include "gpufind/cli/claiming.h"

#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "gpufind/base/clock.h"
#include "gpufind/base/interrupt.h"
#include "gpufind/base/text.h"
#include "gpufind/cli/command.h"
#include "gpufind/cli/output.h"
#include "gpufind/fleet/claim_rules.h"

static const double PAUSE_AFTER_FAILURE = 2;

int claiming_open(struct session *session, struct options *options, double interval)
{
    options->selection.without_clusters = !options->selection.cluster;
    options->request.strict =
        options->request.strict || (!options->request.share && !options->request.named);
    int status = session_load(session, options);
    struct poll_options poll_options = session_poll_options(options, interval);
    poll_options.keep = true;
    if (status == EXIT_MET)
        session->poller = poller_new(&session->config, &poll_options);
    return status;
}

int claiming_open_and_read(struct session *session, struct options *options)
{
    int status = claiming_open(session, options, 0);
    return status == EXIT_MET ? session_report_unread(session_gather(session)) : status;
}

static void explain_device(const struct request *request, const struct host *host,
                           struct device device, long *known)
{
    if (!request_could_use(request, &device))
        return;
    ++*known;
    const struct claim *claim = request_blocker(request, host, &device);
    enum gpu_state state = device.instance ? device.instance->state : device.gpu->state;
    if (claim)
        output_note("%s %s is claimed by %s from %s to %s (%s)", host->name,
                    device_index(&device).text, claim->user, clock_format_local(claim->start).text,
                    clock_format_local(claim->end).text, claim->id);
    else if (!request_accepts(request, host, &device))
        output_note("%s %s is %s%s", host->name, device_index(&device).text,
                    device_uuid(&device) ? gpu_state_names[state] : "without a UUID",
                    state == GPU_BUSY ? " with another's work; --share -m SIZE accepts that" : "");
}

static int explain_named(const struct request *request, const struct host *host)
{
    long known = 0;
    for (size_t i = 0; i < host->gpu_count; i++) {
        explain_device(request, host, device_of(host, &host->gpus[i], NULL), &known);
        for (size_t j = 0; j < host->gpus[i].mig_count; j++)
            explain_device(request, host,
                           device_of(host, &host->gpus[i], &host->gpus[i].mig_devices[j]), &known);
    }
    if (known < request->gpus)
        return output_fail(EXIT_USAGE,
                           "%s lacks one of those devices, or it does not fit -m or --model; see "
                           "gpufind list --long %s",
                           host->name, host->name);
    return output_fail(EXIT_UNMET, "nothing was claimed; choose other devices or another time");
}

static int explain_no_room(struct session *session, const struct claim_spec *spec)
{
    const struct snapshot *snapshot = poller_snapshot(session->poller);
    struct request request = take_request(spec);
    if (snapshot_totals(snapshot).hosts_read == 0)
        return session_report_unread(snapshot);
    if (request.named)
        return explain_named(&request, snapshot->hosts[0]);
    return session_explain(session, snapshot, &request);
}

static enum take_result show_place(struct session *session, const struct claim_spec *spec,
                                   struct error *error)
{
    struct placement placement;
    enum take_result result = take_place(poller_snapshot(session->poller), spec, &placement, error);
    for (size_t i = 0; i < placement.count; i++) {
        char *indices = place_indices(&placement.places[i]);
        output_line("%s %s", placement.places[i].host->name, indices);
        free(indices);
    }
    placement_free(&placement);
    return result;
}

/* Whether some host's rules would allow the spec if I held nothing else. */
static bool could_be_allowed(struct session *session, const struct claim_spec *spec)
{
    const struct snapshot *snapshot = poller_snapshot(session->poller);
    double seconds = spec->kind == CLAIM_BY_HAND ? spec->seconds : 0;
    for (size_t i = 0; i < snapshot->count; i++)
        if (claim_rules_allow(snapshot->hosts[i], 0, spec->request.gpus * spec->request.nodes,
                              seconds, &(struct error){0}))
            return true;
    return false;
}

/* A cap on claimed GPUs is counted over all hosts, so none may be left unread. */
static bool has_claim_cap(const struct config *config)
{
    for (size_t i = 0; i < config->target_count; i++)
        if (config->targets[i].group->settings.rules.max_claim_gpus > 0)
            return true;
    return false;
}

int claiming_take(struct session *session, const struct claim_spec *spec,
                  struct allocation *allocation)
{
    const struct options *options = session->options;
    double began = clock_now();
    struct error error;
    *allocation = (struct allocation){0};
    session->enough_to_fit = !has_claim_cap(&session->config) && !options->quiet;
    session_gather(session);
    interrupt_catch();
    enum take_result result = TAKE_NO_ROOM;
    for (bool warned = false;;) {
        result = options->dry_run ? show_place(session, spec, &error)
                                  : take_best(session->poller, spec, allocation, &error);
        if (result == TAKE_FAILED && options->wait > 0) {
            if (!warned)
                output_note("%s. Waiting on", error.text);
            warned = true;
            poller_idle(session->poller, fmin(options->wait, PAUSE_AFTER_FAILURE));
        }
        bool may_change = result == TAKE_NO_ROOM || result == TAKE_FAILED ||
                          (result == TAKE_REFUSED && could_be_allowed(session, spec));
        bool unheard = result != TAKE_HELD && poller_outstanding(session->poller) > 0;
        if (interrupt_pending() ||
            !(unheard || (may_change && session_wait_for_news(session, began))))
            break;
        session->enough_to_fit = false;
        if (unheard)
            session_gather(session);
    }
    if (interrupt_pending()) {
        take_withdraw(session->poller, allocation);
        return interrupt_status(interrupt_pending());
    }
    if (result == TAKE_NO_ROOM)
        return explain_no_room(session, spec);
    if (result != TAKE_HELD)
        return output_fail(result == TAKE_REFUSED ? EXIT_UNMET : EXIT_UNREAD, "%s", error.text);
    return EXIT_MET;
}

/* As the shell spells it, since a link or an automounter's path may be all that hosts share. */
static char *current_folder(void)
{
    const char *spelt = getenv("PWD");
    struct stat named;
    struct stat real;
    if (spelt && spelt[0] == '/' && stat(spelt, &named) == 0 && stat(".", &real) == 0 &&
        named.st_dev == real.st_dev && named.st_ino == real.st_ino)
        return xstrdup(spelt);
    return getcwd(NULL, 0);
}

static int add_variable(const char *given, struct strings *environment)
{
    char *name = xstrndup(given, strcspn(given, "="));
    const char *value = strchr(given, '=') ? strchr(given, '=') + 1 : getenv(name);
    int status = EXIT_MET;
    if (!text_made_of(name, TEXT_ALPHANUMERIC "_") || strchr(TEXT_DIGITS, name[0]))
        status = output_fail(EXIT_USAGE,
                             "'%s' is not a variable's name; write -e NAME or -e NAME=VALUE", name);
    else if (text_equal(name, "CUDA_VISIBLE_DEVICES"))
        status = output_fail(EXIT_USAGE, "gpufind sets CUDA_VISIBLE_DEVICES itself; leave it out");
    else if (!value)
        status = output_fail(EXIT_USAGE, "%s is not set here; write -e %s=VALUE", name, name);
    else
        strings_adopt(environment, xformat("%s=%s", name, value));
    free(name);
    return status;
}

int claiming_job_setup(const struct options *options, struct job_setup *setup)
{
    *setup = (struct job_setup){0};
    const char *chosen = options->folder;
    char *here = current_folder();
    if (chosen && strchr("/~", chosen[0]))
        setup->folder = xstrdup(chosen);
    else if (here)
        setup->folder = chosen ? xformat("%s/%s", here, chosen) : xstrdup(here);
    free(here);
    int status = setup->folder ? EXIT_MET
                               : output_fail(EXIT_USAGE,
                                             "the current folder is gone; choose one with --chdir");
    bool sends_path = false;
    for (size_t i = 0; status == EXIT_MET && i < options->exports.count; i++) {
        status = add_variable(options->exports.items[i], &setup->environment);
        sends_path = sends_path || text_equal(options->exports.items[i], "PATH") ||
                     text_starts(options->exports.items[i], "PATH=");
    }
    const char *python = text_or(getenv("VIRTUAL_ENV"), text_or(getenv("CONDA_PREFIX"), NULL));
    if (status == EXIT_MET && python && !sends_path)
        output_note("the environment %s is active here but not for the job; add -e PATH to use it",
                    python);
    return status;
}

int claiming_check_job_options(const struct options *options)
{
    if (!options->selection.cluster && options->request.nodes > 1)
        return output_fail(
            EXIT_USAGE,
            "outside Slurm a job runs on one host; hold several with: gpufind claim --nodes %ld",
            options->request.nodes);
    if (!options->selection.cluster && options->slurm_options.count > 0)
        return output_fail(EXIT_USAGE, "--slurm-option applies only to a cluster; add --slurm");
    for (size_t i = 0; i < options->slurm_options.count; i++) {
        const char *option = options->slurm_options.items[i];
        if (!text_starts(option, "--"))
            return output_fail(
                EXIT_USAGE,
                "give Slurm's options in their long form, as in --slurm-option=--time=60");
        if (options->command == &command_batch &&
            (text_starts(option, "--j") || text_starts(option, "--ar")))
            return output_fail(EXIT_USAGE,
                               "gpufind follows a batch by its job name and array; leave out %s",
                               option);
    }
    return EXIT_MET;
}
