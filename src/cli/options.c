#include "gpufind/cli/options.h"

#include <math.h>
#include <stddef.h>

#include "gpufind/base/text.h"

#define AT(member) offsetof(struct options, member)

// clang-format off
const struct option_spec option_specs[] = {
    {"gpus", 'n', "N", TOPIC_REQUEST, OPTION_COUNT, AT(request.gpus), "this many GPUs on one host (1)", NULL},
    {"memory", 'm', "SIZE", TOPIC_REQUEST, OPTION_SIZE, AT(request.memory_mib), "each with this much memory free", NULL},
    {"model", 0, "REGEX", TOPIC_REQUEST, OPTION_TEXT, AT(request.model_text), "each with a matching name, in any case", NULL},
    {"nodes", 0, "K", TOPIC_REQUEST, OPTION_COUNT, AT(request.nodes), "on each of K hosts, all or nothing (1)", NULL},
    {"share", 0, NULL, TOPIC_REQUEST, OPTION_FLAG, AT(request.share), "accept a busy GPU that has -m free", NULL},
    {"strict", 0, NULL, TOPIC_REQUEST, OPTION_FLAG, AT(request.strict), "refuse a GPU with any compute process", NULL},
    {"mig", 0, NULL, TOPIC_REQUEST, OPTION_FLAG, AT(request.mig), "MIG instances instead of whole GPUs", NULL},
    {"slurm", 0, "NAME", TOPIC_SLURM, OPTION_TEXT, AT(selection.cluster), "use a Slurm cluster instead of the hosts", CONFIG_ANY_CLUSTER},
    {"wait", 0, "TIME", TOPIC_WAIT, OPTION_TIME, AT(wait), "keep asking until the request can be met", "366d"},

    {"long", 'l', NULL, TOPIC_LONG, OPTION_FLAG, AT(detailed), "a row for each GPU and process", NULL},
    {"json", 0, NULL, TOPIC_JSON, OPTION_FLAG, AT(json), "print JSON", NULL},
    {"watch", 'w', NULL, TOPIC_WATCH, OPTION_FLAG, AT(watch), "the same as the watch command", NULL},
    {"interval", 0, "TIME", TOPIC_INTERVAL, OPTION_TIME, AT(interval), "how often each host is asked", NULL},
    {"bell", 0, NULL, TOPIC_WATCH, OPTION_FLAG, AT(bell), "ring when the request can first be met", NULL},
    {"max-age", 0, "TIME", TOPIC_MAX_AGE, OPTION_AGE, AT(max_age), "accept remembered results this young", NULL},
    {"env", 0, NULL, TOPIC_PICK, OPTION_FLAG, AT(environment), "print export lines for eval", NULL},
    {"host-only", 0, NULL, TOPIC_PICK, OPTION_FLAG, AT(host_only), "print the host's name alone", NULL},
    {"raw", 0, NULL, TOPIC_DOCTOR, OPTION_FLAG, AT(raw), "print what the host printed, for a bug report", NULL},
    {"yes", 'y', NULL, TOPIC_INIT, OPTION_FLAG, AT(yes), "connect without asking first", NULL},

    {"for", 0, "TIME", TOPIC_DURATION, OPTION_TIME, AT(duration), "how long to hold them, or how much longer (1h)", NULL},
    {"at", 0, "TIME", TOPIC_CLAIM, OPTION_TEXT, AT(at), "book ahead: 2h, 14:00 or '2027-01-05 14:00'", NULL},
    {"note", 0, "TEXT", TOPIC_CLAIM, OPTION_TEXT, AT(note), "tell others what they are for", NULL},
    {"devices", 0, "LIST", TOPIC_CLAIM, OPTION_TEXT, AT(devices), "these GPUs of the one host given", NULL},
    {"all", 0, NULL, TOPIC_RELEASE, OPTION_FLAG, AT(all), "every claim of mine", NULL},
    {"dry-run", 0, NULL, TOPIC_DRY_RUN, OPTION_FLAG, AT(dry_run), "show the place, and do nothing", NULL},
    {"claim", 0, "ID", TOPIC_RUN, OPTION_TEXT, AT(claim), "use the GPUs of my claim", NULL},
    {"detach", 0, NULL, TOPIC_RUN, OPTION_FLAG, AT(detach), "leave it running, with a log", NULL},
    {"export", 'e', "NAME[=VALUE]", TOPIC_JOB, OPTION_LIST, AT(exports), "give the job this variable", NULL},
    {"chdir", 0, "DIR", TOPIC_JOB, OPTION_TEXT, AT(folder), "run there instead of in the same folder", NULL},
    {"slurm-option", 0, "OPTION", TOPIC_JOB, OPTION_LIST, AT(slurm_options), "pass this on to srun or sbatch", NULL},
    {"policy", 0, "exclusive|pack|spread", TOPIC_BATCH, OPTION_CHOICE, AT(policy), "whether jobs share GPUs (exclusive)", NULL},
    {"util", 0, "PERCENT", TOPIC_BATCH, OPTION_PERCENT, AT(request.utilization_percent), "the utilisation that each job causes", NULL},
    {"alpha", 0, "NUMBER", TOPIC_BATCH, OPTION_TEXT, AT(alpha_text), "share up to 100/alpha percent (0.9)", NULL},
    {"retries", 0, "N", TOPIC_BATCH, OPTION_REPEATS, AT(retries), "run a failed job up to N more times (0)", NULL},
    {"max-gpus", 0, "N", TOPIC_BATCH, OPTION_COUNT, AT(max_gpus), "take at most N GPUs at once", NULL},
    {"fresh", 0, NULL, TOPIC_BATCH, OPTION_FLAG, AT(fresh), "also run the jobs that succeeded before", NULL},
    {"cancel", 0, NULL, TOPIC_BATCH, OPTION_FLAG, AT(cancel), "stop the file's running and waiting jobs", NULL},

    {"listen", 0, "ADDRESS:PORT", TOPIC_SERVE, OPTION_TEXT, AT(listen), "where to listen (127.0.0.1:7080)", NULL},
    {"password-file", 0, "FILE", TOPIC_SERVE, OPTION_TEXT, AT(password_file), "ask for the password in this file", NULL},
    {"no-auth", 0, NULL, TOPIC_SERVE, OPTION_FLAG, AT(no_auth), "let other machines read without a password", NULL},
    {"allow-host", 0, "NAME", TOPIC_SERVE, OPTION_LIST, AT(allowed_hosts), "another name that it is reached by", NULL},
    {"from", 0, "FILE", TOPIC_FROM, OPTION_TEXT, AT(from), "read this JSON document, or -, instead of hosts", NULL},

    {"config", 'c', "FILE", TOPIC_HOSTS, OPTION_TEXT, AT(selection.path), "the host list to use", NULL},
    {"hosts", 'H', "LIST", TOPIC_HOSTS, OPTION_LIST, AT(selection.hosts), "ask these hosts instead", NULL},
    {"group", 'g', "NAME", TOPIC_HOSTS, OPTION_LIST, AT(selection.groups), "ask only this group", NULL},
    {"exclude", 'x', "LIST", TOPIC_HOSTS, OPTION_LIST, AT(selection.excluded), "leave these hosts out", NULL},
    {"timeout", 't', "TIME", TOPIC_HOSTS, OPTION_SETTING, KEY_TIMEOUT, "the deadline for one host (4s)", NULL},
    {"ssh-config", 'F', "FILE", TOPIC_HOSTS, OPTION_TEXT, AT(ssh_config), "as ssh -F", NULL},
    {"transport", 0, "auto|libssh|openssh", TOPIC_HOSTS, OPTION_CHOICE, AT(carrier), "how to connect (auto)", NULL},

    {"user", 'u', "NAMES", TOPIC_RULES, OPTION_SETTING, KEY_USERS, "whose memory counts as mine (my login)", NULL},
    {"mem-threshold", 0, "SIZE", TOPIC_RULES, OPTION_SETTING, KEY_MEM_THRESHOLD, "busy from this much used memory (1000M)", NULL},
    {"util-threshold", 0, "PERCENT", TOPIC_RULES, OPTION_SETTING, KEY_UTIL_THRESHOLD, "busy from this utilisation (10)", NULL},
    {"allow-degraded", 0, NULL, TOPIC_RULES, OPTION_SETTING, KEY_ALLOW_DEGRADED, "offer hosts that have a broken GPU", NULL},

    {"quiet", 'q', NULL, TOPIC_GENERAL, OPTION_FLAG, AT(quiet), "give the exit status alone", NULL},
    {"verbose", 'v', NULL, TOPIC_GENERAL, OPTION_FLAG, AT(verbose), "say how each host was reached", NULL},
    {"color", 0, "auto|always|never", TOPIC_GENERAL, OPTION_CHOICE, AT(colour), "when to use colour (auto)", NULL},
    {"help", 'h', NULL, TOPIC_GENERAL, OPTION_FLAG, AT(help), "show help for the command", NULL},
    {"version", 'V', NULL, TOPIC_GENERAL, OPTION_FLAG, AT(version), "show the version", NULL},
};
// clang-format on

const size_t option_spec_count = COUNT_OF(option_specs);

static bool read_choice(const char *choices, const char *value, unsigned *choice,
                        struct error *error)
{
    struct strings words = {0};
    strings_split(&words, choices, "|");
    int position = text_position(value, (const char *const *)words.items, words.count);
    strings_free(&words);
    *choice = (unsigned)MAX(position, 0);
    return position >= 0 || error_set(error, "'%s' is not one of %s", value, choices);
}

static bool store(const struct option_spec *spec, const char *value, struct options *options,
                  struct error *error)
{
    void *target = (char *)options + spec->target;
    switch (spec->kind) {
    case OPTION_FLAG:
        *(bool *)target = true;
        return true;
    case OPTION_TEXT:
        *(const char **)target = value;
        return true;
    case OPTION_LIST:
        strings_add(target, value);
        return true;
    case OPTION_CHOICE:
        return read_choice(spec->value, value, target, error);
    case OPTION_PERCENT:
        return units_parse_percent(value, 1, target, error);
    case OPTION_COUNT:
    case OPTION_REPEATS:
        return units_parse_count(value, spec->kind == OPTION_COUNT, CONFIG_MAX_HOSTS, target,
                                 error);
    case OPTION_SIZE:
        return units_parse_size(value, target, error);
    case OPTION_AGE:
        return units_parse_time(value, target, error);
    case OPTION_TIME:
        return units_parse_time(value, target, error) &&
               (*(double *)target > 0 ||
                error_set(error, "give a time above zero, or leave the option out"));
    default:
        return layer_set(&options->selection.overrides, (enum key)spec->target,
                         value ? value : "yes", error);
    }
}

bool option_apply(const struct option_spec *spec, const char *value, struct options *options,
                  struct error *error)
{
    options->request_was_given = options->request_was_given || spec->topic == TOPIC_REQUEST;
    if (value && !*value && spec->value)
        return error_set(error, "--%s is empty; give it a %s", spec->name, spec->value);
    return store(spec, value ? value : spec->bare, options, error) ||
           error_prefix(error, "--%s", spec->name);
}

bool options_finish_request(struct options *options, struct error *error)
{
    struct request *request = &options->request;
    if (request->share && request->strict)
        return error_set(error, "--share accepts busy GPUs and --strict refuses them; choose one");
    if (request->share && request->memory_mib == 0)
        return error_set(error, "--share needs to know how much memory must be free; add -m SIZE");
    if (options->selection.cluster && (request->share || request->mig))
        return error_set(error, "Slurm hands out whole devices, so --share and --mig do not apply; "
                                "choose a type with --model");
    if (request->model_text)
        request->model = regex_compile(request->model_text, error);
    return !request->model_text || request->model || error_prefix(error, "--model");
}

void options_init(struct options *options)
{
    *options = (struct options){.request = REQUEST_DEFAULT};
}

void options_free(struct options *options)
{
    strings_free(&options->arguments);
    strings_free(&options->job);
    strings_free(&options->allowed_hosts);
    strings_free(&options->exports);
    strings_free(&options->slurm_options);
    selection_free(&options->selection);
    regex_free((struct regex *)options->request.model);
}
