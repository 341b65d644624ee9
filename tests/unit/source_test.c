/* The seam between sources: made-up ones run in one real shell, beside each other. */
#include "gpufind/source/reading.h"
#include "gpufind/transport/link.h"

#include "support.h"

static const char *scripts[2];

static void add_first(struct source_call *call)
{
    buffer_format(&call->script, "%s\n", scripts[0]);
}

static void add_second(struct source_call *call)
{
    buffer_format(&call->script, "%s\n", scripts[1]);
}

/* The section "gpu" holds the name of the source's one GPU, or "none" if it has no driver. */
static void read_gpu(struct source_call *call, const struct sections *output, struct host *host)
{
    const char *name = sections_find(output, "gpu");
    machine_add_gpu(&host->machine, 0)->name = xstrdup(name);
    host->status = HOST_OK;
    call->absent = text_equal(name, "none");
    if (!name || call->absent)
        host_fail(host, call->absent ? HOST_NO_DRIVER : HOST_ERROR, "%s",
                  name ? "absent" : "broken");
}

static const struct source first = {.name = "first",
                                    .output_limit = 4096,
                                    .add_script = add_first,
                                    .read = read_gpu,
                                    .program = "a"};
static const struct source second = {.name = "second",
                                     .output_limit = 4096,
                                     .add_script = add_second,
                                     .read = read_gpu,
                                     .program = "b"};

/* Returns "STATUS; error; each GPU as VENDOR/NAME; warnings". */
static char *read_with(const char *first_script, const char *second_script, double timeout)
{
    static const struct source *const table[] = {&first, &second, NULL};
    scripts[0] = first_script;
    scripts[1] = second_script;
    struct transport *transport = transport_new(&(struct transport_options){.ssh_config = "none"});
    struct destination local = {.host = "localhost"};
    struct link *link = link_new(transport, &local);
    struct attempt attempt;
    attempt_begin(&attempt, timeout, -1);
    assert_true(link_prepare(link, &attempt));

    struct reading reading;
    struct sections output = {0};
    struct sections memos = {0};
    reading_start(&reading, table, HOST_KIND_MACHINE, &(struct source_call){0}, &memos);
    char *script = reading_next_script(&reading);
    bool whole = link_run(link, script, reading.output_limit, &output, &attempt);
    reading_parse(&reading, &output, whole);
    struct host *host =
        reading_finish(&reading, &(struct host){.status = HOST_TIMEOUT, .error = "late"}, &memos);

    struct buffer text = {0};
    buffer_format(&text, "%s; %s;", host_status_names[host->status], text_or(host->error, "-"));
    for (size_t i = 0; i < host->machine.gpu_count; i++)
        buffer_format(&text, " %s/%s", host->machine.gpus[i].vendor, host->machine.gpus[i].name);
    for (size_t i = 0; i < host->warnings.count; i++)
        buffer_format(&text, "; %s", host->warnings.items[i]);
    host_free(host);
    free(script);
    sections_free(&output);
    link_free(link);
    transport_free(transport);
    return buffer_detach(&text);
}

#define GPU(name) "section gpu; printf %s \"" name "\"; section done"

TEST(parts_share_neither_sections_nor_variables_nor_their_exit)
{
    assert_owned_equal(read_with("name=A; " GPU("$name") "; exit", GPU("${name:-B}"), 60),
                       "ok; -; second/B first/A");
}

TEST(a_source_that_fails_loses_only_its_own_gpus)
{
    assert_owned_equal(read_with("exit 1", GPU("B"), 60),
                       "ok; -; second/B; its first GPUs were not read: broken");
    assert_owned_equal(read_with(GPU("A"), "section gpu; sleep 60", 2),
                       "ok; -; first/A; its second GPUs were not read: late");
    assert_owned_equal(read_with(GPU("A"), GPU("none"), 60), "ok; -; first/A");
}

TEST(a_host_fails_for_the_source_that_met_a_real_fault)
{
    assert_owned_equal(read_with("exit 1", GPU("none"), 60), "error; broken;");
    assert_owned_equal(read_with(GPU("none"), "true", 60), "error; broken;");
    assert_owned_equal(read_with(GPU("none"), GPU("none"), 60), "no-driver; absent;");
}

TEST(an_optional_tail_does_not_make_the_next_part_optional)
{
    assert_owned_equal(read_with(GPU("A") "; section optional", "sleep 1.5; " GPU("B"), 60),
                       "ok; -; second/B first/A");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(parts_share_neither_sections_nor_variables_nor_their_exit),
        cmocka_unit_test(a_source_that_fails_loses_only_its_own_gpus),
        cmocka_unit_test(a_host_fails_for_the_source_that_met_a_real_fault),
        cmocka_unit_test(an_optional_tail_does_not_make_the_next_part_optional),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
