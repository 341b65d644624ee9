#include <math.h>

#include "gpufind/remote/admission.h"
#include "gpufind/remote/schedule.h"
#include "gpufind/transport/frames.h"
#include "gpufind/transport/link.h"

#include "support.h"

TEST(working_hosts_hold_the_window_and_waiting_ones_do_not)
{
    struct admission admission = {.parked_at = 1};
    struct flight busy = {
        .count = ADMISSION_WINDOW, .working = ADMISSION_WINDOW, .last_progress = 2};
    assert_int_equal(admission_room(&admission, &busy, 1000, 2.01, PROCESSORS_BUSY), 0);
    assert_int_equal(admission_room(&admission, &busy, 1000, 2.5, PROCESSORS_SWAMPED), 0);
    assert_int_equal(admission_room(&admission, &busy, 1000, 2.01, PROCESSORS_IDLE),
                     ADMISSION_WINDOW);
    assert_int_equal(admission_room(&admission, &busy, 1000, 2.1, PROCESSORS_BUSY),
                     ADMISSION_WINDOW);
    assert_int_equal(admission_room(&admission, &busy, ADMISSION_WINDOW + 3, 2.2, PROCESSORS_BUSY),
                     3);
}

TEST(lost_hosts_back_off_and_refusals_are_final)
{
    struct schedule schedule = schedule_new(2);
    static const double delays[] = {2, 4, 8, 16, 30, 30};
    for (size_t i = 0; i < COUNT_OF(delays); i++) {
        schedule_started(&schedule, 100);
        schedule_finished(&schedule, HOST_UNREACHABLE, 101);
        assert_float_equal(schedule.due, 101 + delays[i], 1e-6);
    }
    schedule_started(&schedule, 200);
    schedule_finished(&schedule, HOST_OK, 201);
    assert_float_equal(schedule.due, 202, 1e-6);
    schedule_started(&schedule, 300);
    schedule_finished(&schedule, HOST_AUTH, 301);
    assert_true(isinf(schedule.due));
}

TEST(tasks_hold_up_a_probe_only_for_a_while)
{
    struct schedule schedule = schedule_new(2);
    schedule_started(&schedule, 100);
    schedule_finished(&schedule, HOST_OK, 105);
    assert_false(schedule_is_starved(&schedule, 114));
    assert_true(schedule_is_starved(&schedule, 115));
}

TEST(a_thousand_files_keep_three_hundred_hosts)
{
    enum { CONNECTIONS = 198 };
    assert_int_equal(admission_budget(CONNECTIONS, 300).kept, 300);
    for (size_t hosts = CONNECTIONS + 1; hosts < 2000; hosts++) {
        struct connection_budget budget = admission_budget(CONNECTIONS, hosts);
        assert_true(budget.in_flight >= ADMISSION_WINDOW);
        assert_true(2 * budget.kept + 5 * budget.in_flight <= 5UL * CONNECTIONS);
    }
    assert_int_equal(admission_budget(1, 9).in_flight, 1);
}

TEST(frames_are_found_however_the_bytes_arrive)
{
    for (int round = 0; round < PROPERTY_ROUNDS; round++) {
        struct sections output = {0};
        struct frames frames = frames_new(&output);
        const char *token = frames.token.text;
        char *sent = xformat("noise\n%s begin\n\n%s a\none\nother end\n\n%s end\nlogout", token,
                             token, token);
        struct buffer received = {0};
        for (size_t at = 0, size = 0; at < strlen(sent); at += size) {
            assert_true(!frames.finished || at >= strlen(sent) - strlen("logout"));
            size = (size_t)pick(1, (long)MIN(strlen(sent) - at, 20));
            buffer_add_bytes(&received, sent + at, size);
            frames_read(&frames, &received);
        }
        assert_true(frames.finished);
        assert_string_equal(sections_find(&output, "a"), "one\nother end\n");
        buffer_clear(&received);
        sections_free(&output);
        free(sent);
    }
}

TEST(a_call_gets_its_own_functions_whatever_the_connection_has_kept)
{
    struct transport *transport = transport_new(&(struct transport_options){.ssh_config = "none"});
    struct destination local = {.host = "localhost"};
    struct link *link = link_new(transport, &local);
    for (long i = 0; i < 60; i++) {
        struct label word = units_number(i % 2 ? 0 : i / 4, "");
        char *functions = xformat("tell() { section word; printf %s; }", word.text);
        struct sections output = {0};
        struct attempt attempt;
        attempt_begin(&attempt, 60, -1);
        if (i == 50)
            link_close(link);
        assert_true(link_prepare(link, &attempt));
        assert_true(link_call(link, functions, "tell", 1000, &output, &attempt));
        assert_string_equal(sections_find(&output, "word"), word.text);
        sections_free(&output);
        free(functions);
    }
    link_free(link);
    transport_free(transport);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(working_hosts_hold_the_window_and_waiting_ones_do_not),
        cmocka_unit_test(lost_hosts_back_off_and_refusals_are_final),
        cmocka_unit_test(tasks_hold_up_a_probe_only_for_a_while),
        cmocka_unit_test(a_thousand_files_keep_three_hundred_hosts),
        cmocka_unit_test(frames_are_found_however_the_bytes_arrive),
        cmocka_unit_test(a_call_gets_its_own_functions_whatever_the_connection_has_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
