#include <string.h>

#include "gpufind/base/clock.h"
#include "gpufind/base/range.h"
#include "gpufind/base/text.h"
#include "gpufind/base/utf8.h"
#include "gpufind/cli/claiming.h"
#include "gpufind/cli/command.h"
#include "gpufind/cli/output.h"
#include "gpufind/fleet/document.h"
#include "gpufind/source/claims/claims.h"

static int read_devices(struct options *options, struct strings *named)
{
    struct error error;
    bool numbers = text_made_of(options->devices, TEXT_DIGITS ",- ");
    char *list = numbers ? xformat("[%s]", options->devices) : xstrdup(options->devices);
    struct strings written = {0};
    bool valid = range_expand(list, 256, &written, &error) && written.count > 0;
    for (size_t i = 0; i < written.count; i++)
        strings_add_once(named, written.items[i]);
    strings_free(&written);
    free(list);
    if (!valid)
        return output_fail(EXIT_USAGE, "--devices takes indices or UUIDs, as in --devices 0,1");
    if (options->request.nodes > 1 ||
        (options->request.gpus > 1 && options->request.gpus != (long)named->count))
        return output_fail(EXIT_USAGE,
                           "--devices says which GPUs on one host; leave out -n and --nodes");
    options->request.named = named;
    options->request.gpus = (long)named->count;
    options->request.mig = options->request.mig || text_starts(named->items[0], "MIG-") ||
                           strchr(named->items[0], '.');
    return EXIT_MET;
}

static int read_order(struct options *options, struct claim_spec *spec)
{
    struct error error;
    double start = clock_wall();
    if (options->at && !clock_parse_moment(options->at, &start, &error))
        return output_fail(EXIT_USAGE, "--at: %s", error.text);
    if (options->at && options->wait > 0)
        return output_fail(EXIT_USAGE,
                           "--at books a time and --wait takes the first that comes; choose one");
    if (options->dry_run && options->json)
        return output_fail(EXIT_USAGE,
                           "--dry-run has no JSON form; use gpufind pick --strict --json");
    if (options->note && strlen(options->note) > CLAIMS_MAX_NOTE_LENGTH)
        return output_fail(EXIT_USAGE, "--note is longer than %d bytes; shorten it",
                           CLAIMS_MAX_NOTE_LENGTH);
    *spec = (struct claim_spec){.delay = start - clock_wall() >= 0.5 ? start - clock_wall() : 0,
                                .seconds = options->duration > 0 ? options->duration : HOUR};
    return EXIT_MET;
}

static void print_claim(const struct options *options, const struct allocation *allocation)
{
    json_t *places = json_array();
    for (size_t i = 0; i < allocation->count; i++) {
        const struct allocation_part *part = &allocation->parts[i];
        json_array_append_new(places, json_pack("{so so so}", "host", json_text(part->host),
                                                "devices", json_text(part->indices), "uuids",
                                                json_texts(&part->uuids)));
        if (!options->json)
            output_line("%s %s %s", allocation->id.text, part->host, part->indices);
    }
    json_t *document = document_new(clock_wall());
    json_object_update_new(document,
                           json_pack("{ss ss ss so}", "id", allocation->id.text, "start",
                                     clock_format_utc(allocation->start).text, "end",
                                     clock_format_utc(allocation->end).text, "places", places));
    if (options->json)
        output_json(json_incref(document));
    json_decref(document);
    output_note("yours from %s to %s. In that time: gpufind run --claim %s -- COMMAND",
                clock_format_local(allocation->start).text,
                clock_format_local(allocation->end).text, allocation->id.text);
}

static int make_claim(struct session *session, struct claim_spec *spec)
{
    const struct options *options = session->options;
    if (options->request.named && session->config.target_count != 1)
        return output_fail(EXIT_USAGE, "--devices needs one host: gpufind claim HOST --devices %s",
                           options->devices);
    char *note = utf8_clean(options->note);
    spec->request = options->request;
    spec->note = note;
    struct allocation allocation;
    struct error error;
    int status = claiming_take(session, spec, &allocation);
    if (status == EXIT_MET && !options->dry_run) {
        if (take_confirm(session->poller, &allocation, &error))
            print_claim(options, &allocation);
        else
            status = output_fail(EXIT_UNREAD, "%s", error.text);
    }
    allocation_free(&allocation);
    free(note);
    return status;
}

static int run(struct options *options)
{
    struct strings named = {0};
    struct claim_spec spec = {0};
    struct session session = {0};
    int status = options->devices ? read_devices(options, &named) : EXIT_MET;
    if (status == EXIT_MET)
        status = read_order(options, &spec);
    if (status == EXIT_MET)
        status = claiming_open(&session, options, 0);
    if (status == EXIT_MET)
        status = make_claim(&session, &spec);
    strings_free(&named);
    return session_close(&session, status);
}

const struct command command_claim = {
    .name = "claim",
    .usage = "[OPTION...] [HOST...]",
    .summary = "hold GPUs for a while, so that gpufind offers them to nobody else",
    .examples = "gpufind claim -n 2 --for 2h --note 'paper deadline'\n"
                "gpufind claim gpu01 --devices 0,1 --at 3h\n",
    .topics = TOPICS_FLEET | TOPIC_REQUEST | TOPIC_WAIT | TOPIC_JSON | TOPIC_DURATION |
              TOPIC_CLAIM | TOPIC_DRY_RUN,
    .described = TOPIC_REQUEST | TOPIC_WAIT | TOPIC_DURATION | TOPIC_CLAIM | TOPIC_DRY_RUN,
    .run = run,
};
