/* Dispatching, tracking and cancelling batches, on the fake fleet. */
#include <stdio.h>
#include <unistd.h>

#include "gpufind/batch/runner.h"
#include "gpufind/job/executors.h"

#include "fake_fleet.h"
#include "support.h"

/* One run of gpufind batch. */
struct run {
    struct fake_client *client;
    struct batch_settings settings;
    struct jobfile file;
    struct journal journal;
    struct batch batch;
    struct runner runner;
    enum batch_end end;
};

static struct buffer told;

static void tell(const char *sentence)
{
    buffer_format(&told, "%s\n", sentence);
}

/* `saved` is the journal's file, which the run's own descriptor leaves open. */
static void open_run(struct run *run, struct fake_client *client, const char *lines, FILE *saved)
{
    struct error error;
    struct request usual = REQUEST_DEFAULT;
    usual.policy = POLICY_EXCLUSIVE;
    *run = (struct run){.client = client,
                        .settings = {.name = "jobs",
                                     .executor = executor_for(HOST_KIND_MACHINE),
                                     .setup = {.folder = "/work"},
                                     .tell = tell},
                        .journal = {.path = xstrdup("/nonexistent"), .fd = dup(fileno(saved))}};
    struct buffer text = {0};
    buffer_add(&text, "{\"gpufind_journal\":1}\n");
    lseek(run->journal.fd, 0, SEEK_SET);
    char chunk[4096];
    for (ssize_t got; (got = read(run->journal.fd, chunk, sizeof chunk)) > 0;)
        buffer_add_bytes(&text, chunk, (size_t)got);
    assert_true(journal_parse(&run->journal, text.data, text.length, &(size_t){0}, &error));
    buffer_clear(&text);
    assert_true(jobfile_parse(&run->file, "jobs", lines, strlen(lines), &usual, &error));
    batch_init(&run->batch, &run->settings, &run->file, &run->journal, &client->remote);
    runner_start(&run->runner, &run->batch);
}

static void step(struct run *run, bool interrupted)
{
    if (run->end == BATCH_GOES_ON)
        run->end = runner_step(&run->runner, run->client->news, interrupted);
    run->client->news = false;
}

static void run_for(struct run *run, double seconds)
{
    for (double until = fake_now() + seconds; run->end == BATCH_GOES_ON && fake_now() < until;) {
        step(run, false);
        fake_fleet_advance(run->client->fleet);
    }
}

static enum batch_end run_to_end(struct run *run)
{
    run_for(run, HOUR);
    assert_int_not_equal(run->end, BATCH_GOES_ON);
    return run->end;
}

static void close_run(struct run *run)
{
    for (; run->end == BATCH_GOES_ON; fake_fleet_advance(run->client->fleet))
        step(run, true);
    batch_free(&run->batch);
    journal_close(&run->journal);
    jobfile_free(&run->file);
}

/* The journal is put back as it was, so the run leaves only what kill -9 at this moment would. */
static void kill_run(struct run *run, FILE *saved)
{
    struct fake_client *client = run->client;
    off_t length = lseek(fileno(saved), 0, SEEK_END);
    struct dispatcher *dispatcher = &run->runner.dispatcher;
    fake_client_kill(client);
    changes_clear(&dispatcher->acquire.changes, &client->remote);
    changes_clear(&dispatcher->withdrawal, &client->remote);
    if (dispatcher->stage == DISPATCH_LEASING) {
        allocation_free(&dispatcher->acquire.allocation);
        strings_free(&dispatcher->acquire.failed_hosts);
    }
    task_clear(&dispatcher->launch.task);
    plan_free(&dispatcher->plan);
    free(dispatcher->waiting);
    dispatcher->waiting = NULL;
    alloc_replace(&dispatcher->host, NULL);
    dispatcher->stage = DISPATCH_IDLE;
    step(run, true);
    assert_int_equal(ftruncate(fileno(saved), length), 0);
    close_run(run);
}

struct world {
    struct fake_fleet *fleet;
    FILE *journal;
    struct run run;
};

static int create_world(void **state)
{
    struct world *world = *state = xcalloc(1, sizeof *world);
    world->fleet = fake_fleet_new(2, 2);
    world->journal = tmpfile();
    return 0;
}

static int destroy_world(void **state)
{
    struct world *world = *state;
    fclose(world->journal);
    fake_fleet_free(world->fleet);
    free(world);
    buffer_clear(&told);
    return 0;
}

static struct run *start(struct world *world, const char *lines)
{
    open_run(&world->run, fake_fleet_add_client(world->fleet, "ann"), lines, world->journal);
    return &world->run;
}

static void failed_jobs_are_retried_and_impossible_ones_refused(void **state)
{
    struct world *world = *state;
    struct run *run = start(world, "good:1:0\nbad:1:3\n-n 3 -- huge:1:0\n");
    run->settings.retries = 2;
    assert_int_equal(run_to_end(run), BATCH_FINISHED);
    assert_int_equal(fake_fleet_count_runs(world->fleet, "good"), 1);
    assert_int_equal(fake_fleet_count_runs(world->fleet, "bad"), 3);
    assert_int_equal(run->batch.counts[JOB_FAILED], 2);
    assert_has(told.data, "line 3 failed: no host could ever give 3 GPUs");
    assert_int_equal(fake_fleet_count_claims(world->fleet), 0);
    close_run(run);
}

static void a_host_that_refuses_gets_no_more_jobs(void **state)
{
    struct world *world = *state;
    world->fleet->hosts[0].no_folder = true;
    struct run *run = start(world, "a:1:0\nb:1:0\nc:1:0\n");
    assert_int_equal(run_to_end(run), BATCH_FINISHED);
    assert_int_equal(world->fleet->hosts[1].job_count, 3);
    assert_has(told.data, "h0 has no folder /work; choose one with --chdir. It gets no jobs");
    close_run(run);

    world->fleet->hosts[1].read_only = true;
    run = start(world, "d:1:0\n");
    assert_int_equal(run_to_end(run), BATCH_BROKEN);
    assert_int_equal(run->batch.counts[JOB_WAITING], 1);
    assert_int_equal(fake_fleet_count_claims(world->fleet), 0);
    close_run(run);
}

static void a_silent_host_leaves_its_job_unknown_until_it_answers(void **state)
{
    struct world *world = *state;
    struct run *run = start(world, "a:100:0\n");
    run_for(run, 2);
    world->fleet->hosts[0].down = true;
    assert_int_equal(run_to_end(run), BATCH_FINISHED);
    assert_int_equal(run->batch.counts[JOB_UNKNOWN], 1);
    close_run(run);

    world->fleet->hosts[0].down = false;
    run = start(world, "a:100:0\n");
    assert_int_equal(run_to_end(run), BATCH_FINISHED);
    assert_int_equal(run->batch.counts[JOB_SUCCEEDED], 1);
    assert_int_equal(fake_fleet_count_runs(world->fleet, "a"), 1);
    close_run(run);
}

static void a_job_lost_in_a_reboot_fails_and_its_lease_is_dropped(void **state)
{
    struct world *world = *state;
    struct run *run = start(world, "a:100:0\n");
    run_for(run, 2);
    fake_host_reboot(&world->fleet->hosts[0]);
    assert_int_equal(run_to_end(run), BATCH_FINISHED);
    assert_has(told.data, "line 1 failed (it was killed, or its host restarted)");
    assert_int_equal(fake_fleet_count_claims(world->fleet), 0);
    close_run(run);
}

static void cancelling_sends_term_and_then_kill(void **state)
{
    struct world *world = *state;
    static const char lines[] = "-n 2 -- a:900:0\n-n 2 -- deaf:900:0\nwaiting:1:0\n";
    run_for(start(world, lines), 3);
    close_run(&world->run);
    struct run *run = start(world, lines);
    runner_start_cancelling(&run->runner, &run->batch);
    run_for(run, 5);
    assert_int_equal(run->batch.open_count, 1);
    assert_int_equal(run_to_end(run), BATCH_FINISHED);
    assert_int_equal(run->batch.counts[JOB_CANCELLED], 3);
    assert_int_equal(fake_fleet_count_runs(world->fleet, "waiting"), 0);
    assert_int_equal(fake_fleet_count_claims(world->fleet), 0);
    close_run(run);
}

enum { SIMULATED_JOBS = 10 };

static char *random_lines(const char *user)
{
    struct buffer lines = {0};
    for (int i = 0; i < SIMULATED_JOBS; i++)
        buffer_format(&lines, "-n %ld -- %s%d:%ld:0\n", pick(1, 2), user, i,
                      one_in(12) ? 90 : pick(0, 4));
    return buffer_detach(&lines);
}

/* Steps a user's batch, and as the user would, runs it again until every job has succeeded. */
static bool keep_running(struct run *run, const char *lines, FILE *journal, long *kills)
{
    step(run, false);
    const long *counts = run->batch.counts;
    if (run->end != BATCH_GOES_ON && counts[JOB_SUCCEEDED] + counts[JOB_SKIPPED] == SIMULATED_JOBS)
        return false;
    bool killed = run->end == BATCH_GOES_ON && one_in(300);
    if (killed)
        kill_run(run, journal);
    else if (run->end != BATCH_GOES_ON)
        close_run(run);
    else
        return true;
    *kills += killed;
    open_run(run, run->client, lines, journal);
    return true;
}

static void simulate_two_batches(long *kills)
{
    static const char *const users[] = {"ann", "bo"};
    struct fake_fleet *fleet = fake_fleet_new((size_t)pick(1, 3), pick(2, 3));
    fleet->failure_odds = pick(8, 60);
    struct run runs[2];
    char *lines[2];
    FILE *journals[2];
    for (size_t i = 0; i < 2; i++) {
        lines[i] = random_lines(users[i]);
        journals[i] = tmpfile();
        open_run(&runs[i], fake_fleet_add_client(fleet, users[i]), lines[i], journals[i]);
    }
    double deadline = fake_now() + 2 * HOUR;
    for (int running = 2; running > 0; fake_fleet_advance(fleet)) {
        assert_true(fake_now() < deadline);
        struct fake_host *host = &fleet->hosts[pick(0, (long)fleet->host_count - 1)];
        host->down = host->down ? !one_in(200) : one_in(2000);
        running = 0;
        for (size_t i = 0; i < 2; i++)
            running += keep_running(&runs[i], lines[i], journals[i], kills);
    }
    assert_int_equal(fleet->overlaps, 0);
    for (size_t i = 0; i < 2; i++) {
        for (int job = 0; job < SIMULATED_JOBS; job++)
            assert_int_equal(fake_fleet_count_runs(fleet, units_label("%s%d", users[i], job).text),
                             1);
        close_run(&runs[i]);
        fclose(journals[i]);
        free(lines[i]);
    }
    fake_fleet_free(fleet);
    buffer_clear(&told);
}

/* Tasks and their answers are lost, hosts go down, and clients are killed, all at random. */
TEST(no_gpu_has_two_jobs_and_no_job_runs_twice)
{
    enum { ROUNDS = 30 };
    long kills = 0;
    for (int round = 0; round < ROUNDS; round++)
        simulate_two_batches(&kills);
    assert_true(kills > ROUNDS);
}

#define IN_A_WORLD(test) cmocka_unit_test_setup_teardown(test, create_world, destroy_world)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_A_WORLD(failed_jobs_are_retried_and_impossible_ones_refused),
        IN_A_WORLD(a_host_that_refuses_gets_no_more_jobs),
        IN_A_WORLD(a_silent_host_leaves_its_job_unknown_until_it_answers),
        IN_A_WORLD(a_job_lost_in_a_reboot_fails_and_its_lease_is_dropped),
        IN_A_WORLD(cancelling_sends_term_and_then_kill),
        cmocka_unit_test(no_gpu_has_two_jobs_and_no_job_runs_twice),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
