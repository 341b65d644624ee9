/* What hosts answer about their homes, stored batches, turns and a meeting place for ranks. */
#include "gpufind/batch/stored/stored_batches.h"
#include "gpufind/batch/turn.h"
#include "gpufind/job/ranks/rendezvous.h"
#include "gpufind/job/stored/homes.h"
#include "gpufind/job/stored/survey.h"

#include "fuzz.h"

struct input {
    const uint8_t *data;
    size_t size;
};

static void answer(void *context, const char *host, struct task *task)
{
    static const char *const names[] = {"survey", "opened",    "batches",  "turn",
                                        "port",   "addresses", "identity", "reached"};
    const struct input *input = context;
    (void)host;
    task->output = fuzz_sections(input->data, input->size, names, COUNT_OF(names));
    task->done = task->ran = true;
}

static const struct target *machine(void *context, const char *host)
{
    static struct group group = {.kind = HOST_KIND_MACHINE};
    static const struct target target = {.group = &group};
    (void)context, (void)host;
    return &target;
}

static double half(void)
{
    return 0.5;
}

static void read_homes(const struct remote *remote, const struct strings *hosts)
{
    struct homes homes;
    homes_open(&homes, remote, "ab12cd34", hosts);
    bool is_done = homes_step(&homes);
    assert(is_done && (homes.count == 1 ? homes.items[0].count == 2 : *homes.error.text));
    homes_free(&homes);
}

static void read_rendezvous(const struct remote *remote, const struct strings *hosts)
{
    struct allocation_part parts[] = {{.host = hosts->items[0]}, {.host = hosts->items[1]}};
    struct allocation lease = {.parts = parts, .count = COUNT_OF(parts)};
    struct rendezvous rendezvous;
    struct error error;
    bool valid = rendezvous_start(&rendezvous, remote, &lease, &(struct job_setup){0}, &error);
    while (valid && rendezvous.searching)
        valid = rendezvous_step(&rendezvous, &error);
    assert(!valid || (text_made_of(rendezvous.address, TEXT_DIGITS "abcdef.:") &&
                      text_made_of(rendezvous.port, TEXT_DIGITS)));
    rendezvous_clear(&rendezvous);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct remote remote = {.context = &(struct input){data, size},
                            .target = machine,
                            .send = answer,
                            .wall = fuzz_time,
                            .random = half};
    struct strings hosts = {(char *[]){"gpu1", "gpu2"}, 2};
    struct changes tasks = {0};
    for (size_t i = 0; i < hosts.count; i++)
        remote_send(&remote, hosts.items[i], changes_add(&tasks, hosts.items[i]));

    assert(survey_read(&tasks, "gpu1").stored >= 0);
    long long latest = turn_latest(&tasks.items[0]->task);
    assert(turn_after(&remote, latest) > latest);
    struct stored_batches found = stored_batches_collect(&tasks);
    for (size_t i = 0; i < found.count; i++)
        assert(found.items[i].waiting >= 0 && found.items[i].hosts.count >= hosts.count);
    stored_batches_free(&found);
    changes_clear(&tasks, &remote);
    read_homes(&remote, &hosts);
    read_rendezvous(&remote, &hosts);
    return 0;
}
