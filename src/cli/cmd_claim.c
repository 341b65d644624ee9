#include <string.h>

#include "gpufind/base/clock.h"
#include "gpufind/base/range.h"
#include "gpufind/base/text.h"
#include "gpufind/base/utf8.h"
#include "gpufind/cli/claiming.h"
#include "gpufind/cli/command.h"
#include "gpufind/cli/output.h"
#include "gpufind/fleet/document.h"
#include "gpufind/source/claims.h"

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

static int read_order(struct options *options, struct order *order)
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
    if (options->note && strlen(options->note) > CLAIMS_LONGEST_NOTE)
        return output_fail(EXIT_USAGE, "--note is longer than %d bytes; shorten it",
                           CLAIMS_LONGEST_NOTE);
    *order = (struct order){.delay = start - clock_wall() >= 0.5 ? start - clock_wall() : 0,
                            .seconds = options->duration > 0 ? options->duration : HOUR};
    return EXIT_MET;
}

static void print_claim(const struct options *options, const struct holding *holding)
{
    json_t *places = json_array();
    for (size_t i = 0; i < holding->count; i++) {
        const struct part *part = &holding->parts[i];
        json_array_append_new(places, json_pack("{so so so}", "host", json_text(part->host),
                                                "devices", json_text(part->indices), "uuids",
                                                json_texts(&part->uuids)));
        if (!options->json)
            output_line("%s %s %s", holding->id.text, part->host, part->indices);
    }
    json_t *document = document_new(clock_wall());
    json_object_update_new(document,
                           json_pack("{ss ss ss so}", "id", holding->id.text, "start",
                                     clock_format_utc(holding->start).text, "end",
                                     clock_format_utc(holding->end).text, "places", places));
    if (options->json)
        output_json(json_incref(document));
    json_decref(document);
    output_note("yours from %s to %s. In that time: gpufind run --claim %s -- COMMAND",
                clock_format_local(holding->start).text, clock_format_local(holding->end).text,
                holding->id.text);
}

static int make_claim(struct session *session, struct order *order)
{
    const struct options *options = session->options;
    if (options->request.named && session->config.target_count != 1)
        return output_fail(EXIT_USAGE, "--devices needs one host: gpufind claim HOST --devices %s",
                           options->devices);
    char *note = utf8_clean(options->note);
    order->request = options->request;
    order->note = note;
    struct holding holding;
    struct error error;
    int status = claiming_take(session, order, &holding);
    if (status == EXIT_MET && !options->dry_run) {
        if (take_confirm(session->poller, &holding, &error))
            print_claim(options, &holding);
        else
            status = output_fail(EXIT_UNREAD, "%s", error.text);
    }
    holding_free(&holding);
    free(note);
    return status;
}

static int run(struct options *options)
{
    struct strings named = {0};
    struct order order = {0};
    struct session session = {0};
    int status = options->devices ? read_devices(options, &named) : EXIT_MET;
    if (status == EXIT_MET)
        status = read_order(options, &order);
    if (status == EXIT_MET)
        status = claiming_open(&session, options, 0);
    if (status == EXIT_MET)
        status = make_claim(&session, &order);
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
