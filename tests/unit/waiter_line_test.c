/* waiter_line.awk against the client's code, on random listings of claims. */
#include <unistd.h>

#include "gpufind/base/file.h"
#include "gpufind/place/request.h"
#include "gpufind/source/claims/claims.h"

#include "line_support.h"

enum { ROUNDS = 300, SHORT_SECONDS = 1800, MAX_CLAIM_SECONDS = 7200 };

#define OWN_ID "0000beefk0"
#define OWN_FILE OWN_ID "-t1.claim"

/* A host, and what the waiter knows of it. */
struct scene {
    struct host *host;
    struct strings uuids; /* the host's, and one of a neighbour that shares claim-dir */
    struct buffer listing, devices, reading, variables;
    struct strings wanted;
    long gpus, seconds;
    bool keeps;
};

static const char *pick_user(void)
{
    return (const char *[]){"me", "ann", "bo"}[pick(0, 2)];
}

static long pick_seconds(void)
{
    return (long[]){0, 0, 60, SHORT_SECONDS, SHORT_SECONDS + 1, MAX_CLAIM_SECONDS + 1}[pick(0, 5)];
}

static const char *flag(bool value)
{
    return value ? "true" : "false";
}

static void add_list(struct buffer *json, const char *key, const struct strings *words)
{
    buffer_format(json, ",\"%s\":[", key);
    for (size_t i = 0; i < words->count; i++)
        buffer_format(json, "%s\"%s\"", i > 0 ? "," : "", words->items[i]);
    buffer_add(json, "]");
}

static void add_times(struct buffer *json, long start, long end, long expires)
{
    long now = (long)lab.time;
    buffer_format(json, "{\"version\":%d,\"start\":%ld,\"end\":%ld,\"expires\":%ld",
                  one_in(10) ? 2 : 1, now + start, now + end, now + expires);
}

static char *random_claim(const struct scene *scene)
{
    static const long starts[] = {-5000, -900, -1, 0, 0, 30, 200, 2L * DAY};
    struct buffer json = {0};
    long start = starts[pick(0, COUNT_OF(starts) - 1)];
    long end = start + (long[]){-1, 60, 1000, 6000, 6000, 800L * DAY}[pick(0, 5)];
    add_times(&json, start, end, one_in(4) ? pick(-1, 15) : end);
    buffer_format(&json, ",\"kind\":\"%s\",\"shared\":%s,\"time_limit\":%ld",
                  (const char *[]){"claim", "job", "job", "later"}[pick(0, 3)], flag(one_in(4)),
                  pick_seconds());
    struct strings uuids = {0};
    if (one_in(6))
        strings_add(&uuids, "GPU-neighbour");
    else
        for (long count = pick(1, 2); count > 0; count--)
            strings_add_once(&uuids, scene->uuids.items[pick(0, (long)scene->uuids.count - 2)]);
    add_list(&json, "uuids", &uuids);
    buffer_format(&json, ",\"note\":\"\\\"%s\\\",\\\"end\\\":1}\"}", scene->uuids.items[0]);
    strings_free(&uuids);
    return buffer_detach(&json);
}

static char *random_ticket(const struct scene *scene)
{
    struct buffer json = {0};
    long end = one_in(8) ? pick(-1, 1) * 100 : pick(1, 60);
    add_times(&json, -pick(0, 100), end, end);
    buffer_format(&json,
                  ",\"arrival\":\"%ld\",\"kind\":\"ticket\",\"uuids\":[],\"command\":\"%s\","
                  "\"gpus\":%ld,\"nodes\":%ld,\"seconds\":%ld,\"also_held\":%ld,"
                  "\"seniority\":\"%ld\",\"keeps\":%s,\"begun\":%s,\"gathers\":%s",
                  (long)lab.time * 1000 - pick(0, 9), one_in(3) ? "claim" : "run",
                  one_in(2) ? 1 : pick(0, 3), one_in(4) ? pick(0, 2) : 1, pick_seconds(),
                  pick(-1, 1), pick(1, 3), flag(one_in(2)), flag(one_in(2)), flag(one_in(2)));
    struct strings wanted = {0};
    for (size_t i = 0; i < scene->uuids.count; i++)
        if (!text_starts(scene->uuids.items[i], "MIG") && !one_in(5))
            strings_add(&wanted, scene->uuids.items[i]);
    add_list(&json, "wanted", &wanted);
    buffer_add(&json, "}");
    strings_free(&wanted);
    return buffer_detach(&json);
}

/* As another program, or a later version, might write it. */
static char *garble(char *json)
{
    static const char *const changes[][2] = {
        {"\"end\":", "\"end\":1,\"end\":"},
        {"\"start\":", "\"old\":{\"expires\":1},\"start\":"},
        {"\"end\":18", "\"end\":1.9e9,\"was\":18"},
        {"\"expires\":", "\"expires\":\"soon\",\"was\":"},
        {"\"start\":", "\"begins\":"},
        {"\"version\":", "\"version\":\"one\",\"was\":"},
        {"\"uuids\":[\"G", "\"uuids\":[\"\\u0047"},
        {"\"uuids\":", "\"indices\":[\"0\",\"1\"],\"was\":"},
        {"\"uuids\":[", "\"uuids\" : [ "},
        {"\"kind\":", "\"kind\":7,\"was\":"},
    };
    const char *const *change = changes[pick(0, COUNT_OF(changes) - 1)];
    const char *at = strstr(json, change[0]);
    char *garbled = !at || one_in(10) ? xformat("%.*s", (int)pick(12, 90), json)
                                      : xformat("%.*s%s%s", (int)(at - json), json, change[1],
                                                at + strlen(change[0]));
    free(json);
    return garbled;
}

static void add_devices(struct scene *scene)
{
    struct host *host = scene->host = add_line_host("h", 0);
    host->rules.short_seconds = SHORT_SECONDS;
    host->rules.max_claim_seconds = MAX_CLAIM_SECONDS;
    for (long count = pick(1, 6); count > 0; count--) {
        bool is_busy = one_in(5);
        const struct gpu *gpu = add_gpu(host, is_busy ? 9000 : 0, 0);
        strings_add(&scene->uuids, gpu->uuid);
        buffer_format(&scene->reading, "%s %s\n", gpu->uuid, is_busy ? "busy" : "idle 24000");
        if (scene->wanted.count == 0 || !one_in(5))
            strings_add(&scene->wanted, gpu->uuid);
    }
    if (one_in(4)) {
        struct gpu *gpu = add_gpu(host, 0, 0);
        add_instances(gpu, 1);
        strings_add(&scene->uuids, gpu->mig_devices[0].uuid);
    }
    for (size_t i = 0; i < scene->uuids.count; i++)
        buffer_item(&scene->devices, " ", "%s", scene->uuids.items[i]);
    strings_add(&scene->uuids, "GPU-neighbour");
}

static void add_own_ticket(struct scene *scene)
{
    scene->gpus = pick(1, MIN((long)scene->wanted.count, 3));
    scene->seconds = pick_seconds();
    scene->keeps = scene->gpus > 1 && one_in(2);
    bool begun = scene->keeps && one_in(2);
    long now = (long)lab.time;
    long arrival = now * 1000 - pick(0, 9);
    long also_held = pick(0, 1);
    buffer_format(&scene->listing,
                  "me\t" OWN_FILE "\t{\"version\":1,\"start\":%ld,\"end\":%ld,\"arrival\":\"%ld\","
                  "\"kind\":\"ticket\",\"gpus\":%ld,\"nodes\":1,\"seconds\":%ld,\"also_held\":%ld,"
                  "\"keeps\":%s,\"begun\":%s",
                  now, now + 40, arrival, scene->gpus, scene->seconds, also_held,
                  flag(scene->keeps), flag(begun));
    add_list(&scene->listing, "wanted", &scene->wanted);
    buffer_add(&scene->listing, "}\n");
    char *wanted = strings_join(&scene->wanted, " ");
    buffer_format(&scene->variables,
                  "-v now=%ld -v devices='%s' -v wanted='%s' -v own_file=" OWN_FILE
                  " -v own_gpus=%ld -v own_seconds=%ld -v own_arrival=%ld -v own_keeps=%s "
                  "-v own_begun=%s -v also_held=%ld -v own_lease=- -v short_seconds=%d "
                  "-v max_claim_seconds=%d",
                  now, scene->devices.data, wanted, scene->gpus, scene->seconds, arrival,
                  scene->keeps ? "yes" : "", begun ? "yes" : "", also_held, SHORT_SECONDS,
                  MAX_CLAIM_SECONDS);
    free(wanted);
}

static void open_scene(struct scene *scene, bool has_garbage)
{
    *scene = (struct scene){0};
    add_devices(scene);
    buffer_format(&scene->listing, "%.0f me\n", lab.time);
    add_own_ticket(scene);
    for (long number = pick(0, 7); number > 0; number--) {
        bool is_ticket = one_in(2);
        char *json = is_ticket ? random_ticket(scene) : random_claim(scene);
        if (has_garbage && one_in(2))
            json = garble(json);
        buffer_format(&scene->listing, "%s\t%s%sk%ld-1.claim\t%s\n", pick_user(),
                      one_in(20) ? "." : "", one_in(3) ? "0000beef" : "0000cafe", number, json);
        free(json);
    }
    struct sections output = {0};
    strings_add(&output.names, "claims");
    strings_add(&output.texts, scene->listing.data);
    claims_read(&output, lab.time, scene->host);
    sections_free(&output);
    machine_drop_foreign_claims(&scene->host->machine);
    judge_lab();
}

static void close_scene(struct scene *scene)
{
    strings_free(&scene->uuids);
    strings_free(&scene->wanted);
    buffer_clear(&scene->listing);
    buffer_clear(&scene->devices);
    buffer_clear(&scene->reading);
    buffer_clear(&scene->variables);
    close_lab(NULL);
}

/* What it prints; NULL if that awk is not installed. */
static char *run_awk(const char *awk, const struct scene *scene)
{
    char *command = xformat("command -v %.*s >/dev/null || exit 0\n"
                            "LC_ALL=C READING='%s' exec %s %s -f src/job/stored/waiter_line.awk "
                            "<<'END'\n%sEND\n",
                            (int)strcspn(awk, " "), awk, scene->reading.data, awk,
                            scene->variables.data, scene->listing.data);
    FILE *pipe = popen(command, "r"); /* NOLINT(cert-env33-c) */
    assert_non_null(pipe);
    struct buffer output = {0};
    assert_true(file_read_descriptor(fileno(pipe), SIZE_MAX / 2, &output, &(struct error){0}));
    assert_int_equal(pclose(pipe), 0);
    free(command);
    if (output.length > 0)
        return buffer_detach(&output);
    buffer_clear(&output);
    return NULL;
}

/* Whether the list that the awk gives this name has the word. */
static bool lists(const char *output, const char *name, const char *word)
{
    const char *list = strstr(output, units_label("%s='", name).text);
    assert_non_null(list);
    const char *found = strstr(list, word);
    return found && found < strchr(list, '\n');
}

static long figure(const char *output, const char *name)
{
    const char *at = strstr(output, units_label(" %s=", name).text);
    assert_non_null(at);
    return units_leading_number(strchr(at, '=') + 1);
}

static bool is_free(const struct scene *scene, const struct gpu *gpu)
{
    struct request request = {.from = lab.time, .until = lab.time + MINUTE};
    struct device device = device_of(scene->host, gpu, NULL);
    return strings_contain(&scene->wanted, gpu->uuid) && queue_is_idle(scene->host, gpu, NULL) &&
           !request_blocker(&request, scene->host, &device);
}

static bool is_in_turn(const struct scene *scene, const struct gpu *gpu)
{
    return !queue_blocker(scene->host, gpu->uuid, (struct asker){OWN_ID, scene->seconds});
}

/* Returns the first rule that the awk breaks, or NULL. The line cannot be judged beside garbage. */
static const char *compare(const struct scene *scene, const char *output, bool has_garbage)
{
    const struct host *host = scene->host;
    long taken = 0;
    long allowed = 0;
    for (size_t i = 0; i < host->machine.gpu_count; i++) {
        const struct gpu *gpu = &host->machine.gpus[i];
        bool takes = lists(output, "take", gpu->uuid);
        if (takes && !is_free(scene, gpu))
            return "it takes a GPU that is not free";
        if (takes && !has_garbage && !is_in_turn(scene, gpu))
            return "it takes a GPU out of turn";
        if (!has_garbage && is_free(scene, gpu) && lists(output, "doubtful", gpu->uuid))
            return "it doubts a free GPU";
        taken += takes;
        allowed += is_free(scene, gpu) && is_in_turn(scene, gpu);
    }
    if (has_garbage)
        return NULL;
    const struct ticket *own = queue_find(host, OWN_ID);
    if (taken != (allowed >= scene->gpus ? scene->gpus : 0))
        return "it leaves its turn unused";
    if (figure(output, "due") != (long)own->due.count)
        return "other GPUs are due to it";
    if (figure(output, "held") != queue_count_claimed(host, "me"))
        return "it miscounts what it holds";
    if (scene->keeps && figure(output, "ending") != own->ending)
        return "it miscounts the jobs that end soon";
    long gathering = 0;
    for (const struct ticket *ahead = host->machine.tickets; ahead < own; ahead++)
        gathering += ahead->keeps || ahead->gathers ? ahead->gpus * ahead->nodes : 0;
    if (figure(output, "gathering") != gathering)
        return "it miscounts what those ahead gather";
    if (lists(output, "is_behind", "yes") && !queue_is_behind_another(host, own))
        return "it rests though it is next";
    return NULL;
}

static void compare_all(bool has_garbage)
{
    static const char *const awks[] = {"mawk", "busybox awk", "gawk"};
    long starts = 0;
    for (int round = 0; round < ROUNDS; round++) {
        struct scene scene;
        open_scene(&scene, has_garbage);
        for (size_t i = 0; i < COUNT_OF(awks); i++) {
            char *output = run_awk(awks[i], &scene);
            const char *fault = output ? compare(&scene, output, has_garbage) : NULL;
            if (fault) {
                fprintf(stderr, "%s\n%s%s%s", scene.variables.data, scene.reading.data,
                        scene.listing.data, output);
                fail_msg("under %s %s", awks[i], fault);
            }
            starts += output && lists(output, "take", "GPU");
            free(output);
        }
        close_scene(&scene);
    }
    assert_true(starts > ROUNDS / 5);
}

TEST(the_waiter_and_a_client_agree_on_whose_turn_it_is)
{
    compare_all(false);
}

TEST(garbage_never_makes_a_claimed_gpu_free_for_the_waiter)
{
    compare_all(true);
}

TEST(a_link_that_names_no_gpu_does_not_stop_the_waiter)
{
    struct scene scene = {.gpus = 1};
    buffer_add(&scene.reading, "GPU-0 idle 24000");
    buffer_add(&scene.variables, "-v now=1000 -v devices=GPU-0 -v wanted=GPU-0 -v own_gpus=1");
    buffer_add(&scene.listing,
               "1000 me\nann\tx.claim\t{\"version\"\nann\ty.claim\t{\"version\":9}\n");
    char *output = run_awk("awk", &scene);
    assert_true(lists(output, "take", "GPU-0"));
    free(output);
    close_scene(&scene);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_waiter_and_a_client_agree_on_whose_turn_it_is),
        cmocka_unit_test(garbage_never_makes_a_claimed_gpu_free_for_the_waiter),
        cmocka_unit_test(a_link_that_names_no_gpu_does_not_stop_the_waiter),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
