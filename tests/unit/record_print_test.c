/* record_print must give the very text that Jansson makes of the same record. */
#include "gpufind/base/record_print.h"

#include "support.h"

static void assert_same_text(const struct host *host)
{
    for (int depth = RECORD_COMPACT; depth <= 0; depth++) {
        struct buffer text = {0};
        record_print(&host_schema, host, depth, &text);
        assert_owned_equal(json_finish(record_write(&host_schema, host), depth == 0), text.data);
        buffer_clear(&text);
    }
}

TEST(any_host_is_printed_as_jansson_prints_it)
{
    for (int round = 0; round < PROPERTY_ROUNDS / 10; round++) {
        struct snapshot snapshot = random_snapshot();
        for (size_t i = 0; i < snapshot.count; i++) {
            snapshot.hosts[i]->machine.resources.load_hundredths = pick(-1, 300);
            assert_same_text(snapshot.hosts[i]);
        }
        snapshot_free(&snapshot);
    }
}

TEST(odd_texts_and_nested_records_are_printed_as_jansson_prints_them)
{
    struct snapshot snapshot = {0};
    struct host *host = add_host(&snapshot, "gpu1");
    strings_add_each(&host->warnings, "", "ends in [", "a \"b\"", "a\\b", "a\nb\t\x01\x7f", "größe",
                     "cut \xc3", NULL);
    host->last_seen = host_new();
    add_process(add_gpu(host, 0, UNITS_MAX), "C", "{", 0)->arguments = xstrdup("a secret");
    assert_same_text(host);
    snapshot_free(&snapshot);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_host_is_printed_as_jansson_prints_it),
        cmocka_unit_test(odd_texts_and_nested_records_are_printed_as_jansson_prints_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
