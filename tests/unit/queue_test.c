/* One host's line: its order, and which idle devices are due to whom. */
#include "gpufind/source/claims/claims.h"

#include "line_support.h"

static struct host *host;

static int open_host(void **state)
{
    (void)state;
    host = add_line_host("h", 4);
    return 0;
}

/* Each ticket's id in order, with the indices of the GPUs that are due to it: "a:01 b:". */
static void assert_line(const char *expected)
{
    judge_lab();
    struct buffer text = {0};
    for (size_t i = 0; i < host->machine.ticket_count; i++) {
        const struct ticket *ticket = &host->machine.tickets[i];
        buffer_item(&text, " ", "%s:", ticket->id);
        for (size_t j = 0; j < ticket->due.count; j++)
            buffer_add(&text, strrchr(ticket->due.items[j], '-') + 1);
    }
    assert_string_equal(buffer_text(&text), expected);
    buffer_clear(&text);
}

static bool may_take(long index, const char *ticket, long seconds)
{
    judge_lab();
    return !queue_blocker(host, host->machine.gpus[index].uuid, (struct asker){ticket, seconds});
}

TEST(whoever_holds_fewer_gpus_goes_first_and_then_whoever_came_first)
{
    add_lease(host, "ann", 0);
    add_lease(host, "ann", 1);
    add_lease(host, "ann", 1); /* a GPU that two jobs share counts once */
    add_ticket(host, "ann", "a", 1);
    add_ticket(host, "bo", "b", 1)->also_held = 3;
    add_ticket(host, "cy", "z", 1);
    add_ticket(host, "di", "d", 1);
    add_ticket(host, "ed", "e", 1)->also_held = 2;
    assert_line("z:2 d:3 a: e: b:");
    assert_int_equal(host->machine.tickets[4].place, 5);
    assert_int_equal(host->machine.gpus[2].state, GPU_CLAIMED);
    assert_string_equal(host->machine.gpus[2].reason, "it is kept for cy, who waits for 1 GPU");
    assert_int_equal(host->free_gpus, 0);
}

TEST(a_gpu_that_is_due_is_only_its_waiters_to_take)
{
    add_ticket(host, "me", "a", 1);
    add_ticket(host, "bo", "b", 1);
    assert_line("a:0 b:1");
    assert_true(may_take(0, "a", 0));
    assert_false(may_take(0, "", 0));
    assert_false(may_take(0, "", 1));
    assert_false(may_take(1, "b", 0)); /* the id of another user's ticket */
    assert_true(may_take(2, "", 0));
}

TEST(places_count_only_those_who_want_the_same_gpus)
{
    strings_remove(&add_ticket(host, "ann", "a", 1)->wanted, "GPU-h-0");
    struct ticket *choosy = add_ticket(host, "bo", "b", 1);
    strings_free(&choosy->wanted);
    strings_add(&choosy->wanted, "GPU-h-0");
    assert_line("a:1 b:0");
    assert_int_equal(choosy->place, 1);
}

TEST(a_large_request_is_passed_unless_it_keeps)
{
    add_lease(host, "cy", 0);
    add_ticket(host, "ann", "a", 4);
    add_ticket(host, "bo", "b", 2);
    assert_line("a: b:12");
    host->machine.tickets[0].keeps = true;
    assert_line("a:123 b:");
}

TEST(nobody_passes_a_request_once_a_gpu_has_stood_idle_for_it)
{
    add_lease(host, "cy", 0);
    struct ticket *large = add_ticket(host, "ann", "a", 4);
    large->keeps = true;
    large->also_held = 1;
    add_ticket(host, "bo", "b", 1);
    assert_line("b:1 a:23");
    host->machine.tickets[1].begun = true;
    assert_line("a:123 b:");
}

TEST(kept_gpus_are_lent_to_short_jobs_until_only_those_are_in_the_way)
{
    struct claim *last = add_lease(host, "cy", 0);
    add_ticket(host, "ann", "a", 4)->keeps = true;
    assert_true(may_take(1, "", host->rules.short_seconds));
    assert_false(may_take(1, "", host->rules.short_seconds + 1));
    assert_false(may_take(1, "", 0));
    last->time_limit = 2L * HOUR;
    assert_true(may_take(1, "", MINUTE));
    lab.time += (double)(2L * HOUR - host->rules.short_seconds);
    assert_false(may_take(1, "", MINUTE));
}

TEST(short_waiters_borrow_in_their_turn)
{
    add_lease(host, "cy", 0);
    add_ticket(host, "ann", "a", 4)->keeps = true;
    add_ticket(host, "me", "b", 1)->seconds = MINUTE;
    add_ticket(host, "me", "c", 1)->seconds = MINUTE;
    assert_true(may_take(1, "b", MINUTE));
    assert_false(may_take(1, "c", MINUTE));
    assert_false(may_take(1, "", MINUTE));
}

TEST(of_two_requests_for_several_hosts_only_the_senior_keeps)
{
    for (int i = 0; i < 2; i++) {
        struct ticket *ticket = add_ticket(host, "ann", i == 0 ? "junior" : "senior", 3);
        ticket->nodes = 2;
        ticket->keeps = true;
        ticket->begun = i == 0;
        ticket->seniority = xformat("%d", 10 - i);
    }
    assert_line("junior: senior:012");
    assert_false(queue_is_behind_another(host, &host->machine.tickets[1]));
}

TEST(shared_jobs_drain_for_a_waiter)
{
    for (long i = 0; i < 4; i++)
        add_lease(host, "me", i)->shared = true;
    add_ticket(host, "ann", "a", 2)->keeps = true;
    assert_false(may_take(0, "", 0));
    assert_false(may_take(1, "", 0));
    assert_true(may_take(2, "", 0));
}

TEST(a_batch_drains_no_shared_gpu_for_itself_unless_it_keeps)
{
    for (long i = 0; i < 4; i++)
        add_lease(host, "me", i)->shared = true;
    struct ticket *ticket = add_ticket(host, "me", "12345678aaaa", 1);
    assert_true(may_take(0, "12345678bbbb", 0));
    assert_false(may_take(0, "87654321bbbb", 0));
    ticket->keeps = true;
    assert_false(may_take(0, "12345678bbbb", 0));
}

TEST(a_new_claim_is_withdrawn_only_if_a_waiter_ahead_is_left_short)
{
    add_lease(host, "cy", 0);
    add_lease(host, "cy", 1);
    const struct claim *mine = add_lease(host, "me", 2);
    add_ticket(host, "ann", "a", 1);
    judge_lab();
    assert_true(queue_allows(host, mine, (struct asker){"", 0}));
    add_ticket(host, "me", "m", 1);
    add_ticket(host, "bo", "b", 1);
    judge_lab();
    assert_false(queue_allows(host, mine, (struct asker){"", 0}));
    assert_true(queue_allows(host, mine, (struct asker){"m", 0}));
}

TEST(a_waiter_whose_gpu_is_idle_is_not_held_up_by_the_one_ahead)
{
    add_lease(host, "cy", 0);
    add_lease(host, "cy", 1);
    for (int i = 0; i < 3; i++)
        add_ticket(host, "ann", units_number(i, "").text, 1);
    assert_line("0:2 1:3 2:");
    assert_false(queue_is_behind_another(host, &host->machine.tickets[1]));
    assert_true(queue_is_behind_another(host, &host->machine.tickets[2]));
}

TEST(only_an_idle_device_is_due)
{
    host->machine.gpus[0].compute_mode = COMPUTE_PROHIBITED;
    host->machine.gpus[1].memory_used_mib = 9000;
    add_instances(&host->machine.gpus[2], 2);
    add_ticket(host, "ann", "a", 4)->keeps = true;
    assert_line("a:2.02.13");
    assert_int_equal(host->machine.gpus[2].mig_devices[1].state, GPU_CLAIMED);
}

TEST(a_ticket_that_breaks_a_rule_or_cannot_be_met_holds_up_nobody)
{
    host->rules.max_claim_gpus = 2;
    host->rules.max_claim_seconds = HOUR;
    add_lease(host, "ann", 0);
    add_ticket(host, "ann", "over", 2);
    add_ticket(host, "bo", "wide", 1)->nodes = 3;
    struct ticket *claim = add_ticket(host, "bo", "long", 1);
    claim->command = xstrdup("claim");
    claim->seconds = HOUR + 1;
    add_ticket(host, "bo", "job", 1)->seconds = HOUR + 1;
    assert_line("job:1");
    host->rules.max_claim_gpus = UNKNOWN;
    add_ticket(host, "bo", "large", 5)->keeps = true;
    assert_line("job:1");
}

/* The host's clock says 1000. Each of `links` is "ID FIELDS". */
static void list(const char *const *links, size_t count)
{
    struct buffer text = {0};
    buffer_add(&text, "1000 me\n");
    for (size_t i = 0; i < count; i++)
        buffer_format(&text,
                      "ann\t%.*s-t1.claim\t{\"version\":1,\"start\":900,\"kind\":\"ticket\","
                      "\"uuids\":[],%s}\n",
                      (int)strcspn(links[i], " "), links[i], strchr(links[i], ' '));
    struct sections output = {0};
    sections_add(&output, "claims", text.data, text.length);
    claims_read(&output, lab.time, host);
    sections_free(&output);
    buffer_clear(&text);
}

#define LIVE " \"end\":1040,"
#define ONE "\"gpus\":1,\"nodes\":1,"
#define WANTS "\"wanted\":[\"GPU-h-0\",\"GPU-h-1\",\"GPU-h-2\"]"
#define LARGEST "9223372036854775807"

TEST(a_garbled_ticket_comes_last_or_not_at_all)
{
    static const char *const links[] = {
        "late" LIVE ONE "\"arrival\":\"-1\",\"note\":\"a\\u001b[2Jb\"," WANTS,
        "good" LIVE ONE "\"arrival\":\"900000\",\"also_held\":" LARGEST "," WANTS,
        "bare" LIVE "\"gpus\":\"1\",\"wanted\":7",
        "none" LIVE "\"gpus\":0,\"nodes\":1," WANTS,
        "wide" LIVE "\"gpus\":2,\"nodes\":" LARGEST "," WANTS,
        "twice" LIVE "\"gpus\":2,\"nodes\":1,\"wanted\":[\"GPU-h-3\",\"GPU-h-3\"]",
        "lapsed \"end\":1000," ONE WANTS,
        "lasting \"end\":1061," ONE WANTS,
    };
    list(links, COUNT_OF(links));
    assert_int_equal(host->machine.claim_count, 0);
    assert_line("good:0 late:1");
    assert_string_equal(host->machine.tickets[1].note, "ab");
}

TEST(in_a_shared_claim_dir_a_host_sees_only_its_own_line)
{
    static const char *const links[] = {
        "there" LIVE ONE "\"arrival\":\"1\",\"wanted\":[\"GPU-other-0\"]",
        "here" LIVE ONE "\"arrival\":\"2\"," WANTS,
    };
    list(links, COUNT_OF(links));
    assert_line("here:0");
}

#define ON_A_HOST(test) cmocka_unit_test_setup_teardown(test, open_host, close_lab)

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_A_HOST(whoever_holds_fewer_gpus_goes_first_and_then_whoever_came_first),
        ON_A_HOST(a_gpu_that_is_due_is_only_its_waiters_to_take),
        ON_A_HOST(places_count_only_those_who_want_the_same_gpus),
        ON_A_HOST(a_large_request_is_passed_unless_it_keeps),
        ON_A_HOST(nobody_passes_a_request_once_a_gpu_has_stood_idle_for_it),
        ON_A_HOST(kept_gpus_are_lent_to_short_jobs_until_only_those_are_in_the_way),
        ON_A_HOST(short_waiters_borrow_in_their_turn),
        ON_A_HOST(of_two_requests_for_several_hosts_only_the_senior_keeps),
        ON_A_HOST(shared_jobs_drain_for_a_waiter),
        ON_A_HOST(a_batch_drains_no_shared_gpu_for_itself_unless_it_keeps),
        ON_A_HOST(a_new_claim_is_withdrawn_only_if_a_waiter_ahead_is_left_short),
        ON_A_HOST(a_waiter_whose_gpu_is_idle_is_not_held_up_by_the_one_ahead),
        ON_A_HOST(only_an_idle_device_is_due),
        ON_A_HOST(a_ticket_that_breaks_a_rule_or_cannot_be_met_holds_up_nobody),
        ON_A_HOST(a_garbled_ticket_comes_last_or_not_at_all),
        ON_A_HOST(in_a_shared_claim_dir_a_host_sees_only_its_own_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
