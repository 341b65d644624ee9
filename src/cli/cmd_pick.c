#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "gpufind/base/buffer.h"
#include "gpufind/cli/command.h"
#include "gpufind/cli/output.h"
#include "gpufind/cli/session.h"
#include "gpufind/fleet/document.h"
#include "gpufind/fleet/partition.h"
#include "gpufind/fleet/place.h"

static bool is_this_machine(const struct host *host)
{
    char own[256] = "";
    gethostname(own, sizeof own - 1);
    size_t length = strcspn(own, ".");
    return host->source == SOURCE_LOCAL ||
           (strcspn(host->name, ".") == length && strncasecmp(own, host->name, length) == 0);
}

static void print_export(const char *name, const char *value)
{
    struct buffer line = {0};
    buffer_add_always_quoted(&line, value);
    output_line("export %s=%s", name, line.data);
    buffer_clear(&line);
}

static void print_environment(const struct place *place)
{
    char *devices = place_visible_devices(place);
    print_export("GPUFIND_HOST", place->host->name);
    print_export("CUDA_DEVICE_ORDER", "PCI_BUS_ID");
    print_export("CUDA_VISIBLE_DEVICES", devices);
    free(devices);
    if (isatty(STDERR_FILENO) && !is_this_machine(place->host))
        output_note("these GPUs are on %s, not here; to run there: gpufind run -- COMMAND",
                    place->host->name);
}

static void print_json(const struct snapshot *snapshot, const struct placement *placement)
{
    json_t *places = json_array();
    for (size_t i = 0; i < placement->count; i++) {
        const struct place *place = &placement->places[i];
        json_t *gpus = json_array();
        for (size_t j = 0; j < place->count; j++) {
            const struct device *device = &place->devices[j];
            json_array_append_new(gpus, json_pack("{so so so so}", "index",
                                                  json_figure(device->gpu->index), "uuid",
                                                  json_text(device_uuid(device)), "name",
                                                  json_text(device->gpu->name), "memory_free_mib",
                                                  json_figure(device->free_mib)));
        }
        json_array_append_new(
            places, json_pack("{so so}", "host", json_text(place->host->name), "gpus", gpus));
    }
    json_t *document = document_new(snapshot->time);
    json_object_set_new(document, "places", places);
    output_json(document);
}

static void print_place(const struct options *options, const struct place *place)
{
    char *indices = place_indices(place);
    if (options->environment)
        print_environment(place);
    else if (options->host_only)
        output_line("%s", place->host->name);
    else
        output_line("%s %s", place->host->name, indices);
    free(indices);
}

static void print_placement(const struct options *options, const struct snapshot *snapshot)
{
    struct placement placement;
    place_request(snapshot, &options->request, &placement);
    if (options->json)
        print_json(snapshot, &placement);
    for (size_t i = 0; !options->json && i < placement.count; i++)
        print_place(options, &placement.places[i]);
    placement_free(&placement);
}

static void print_offer(const struct options *options, const struct snapshot *snapshot)
{
    struct partition_choice choice;
    if (!partition_choose(snapshot, &options->request, &choice))
        return;
    struct strings words = {0};
    partition_options(&choice, &options->request, &words);

    json_t *document = document_new(snapshot->time);
    json_object_update_new(document,
                           json_pack("{so so}", "cluster", json_text(choice.cluster->name),
                                     "options", json_texts(&words)));
    output_text(options->json ? json_finish(json_incref(document), true)
                              : strings_join_quoted(&words));
    if (snapshot->count > 1)
        output_note("on the cluster %s", choice.cluster->name);
    json_decref(document);
    strings_free(&words);
}

static int run(struct options *options)
{
    if (options->selection.cluster && (options->environment || options->host_only))
        return output_fail(EXIT_USAGE,
                           "--slurm prints options for srun; leave out --env and --host-only");
    if (options->environment + options->host_only + options->json > 1)
        return output_fail(EXIT_USAGE, "choose one of --env, --host-only and --json");
    if (options->environment && options->request.nodes > 1)
        return output_fail(EXIT_USAGE, "--env describes one host; leave out --nodes, or --env");
    struct session session;
    int status = session_open(&session, options, 0);
    if (status != EXIT_MET)
        return session_close(&session, status);
    session.enough_to_fit = true;
    const struct snapshot *snapshot = session_await(&session);
    (options->selection.cluster ? print_offer : print_placement)(options, snapshot);
    return session_close(&session, session_verdict(&session, snapshot));
}

const struct command command_pick = {
    .name = "pick",
    .usage = "[OPTION...] [HOST...]",
    .summary = "print the best place for a request, for scripts",
    .examples = "gpufind pick -n 2 -m 20G\n"
                "ssh \"$(gpufind pick --host-only)\" hostname\n"
                "eval \"$(gpufind pick --env)\" && echo \"$GPUFIND_HOST\"\n",
    .topics = TOPICS_FLEET | TOPIC_FROM | TOPIC_MAX_AGE | TOPIC_REQUEST | TOPIC_WAIT | TOPIC_JSON |
              TOPIC_PICK | TOPIC_SLURM,
    .described = TOPIC_REQUEST | TOPIC_WAIT | TOPIC_PICK | TOPIC_SLURM,
    .run = run,
};
