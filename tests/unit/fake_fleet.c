#include "fake_fleet.h"

#include "gpufind/remote/schedule.h"
#include "gpufind/source/claims/claims.h"

#include "fake_processes.h"
#include "support.h"

static const double PROBE_INTERVAL = 2;
static const double TASK_TIMEOUT = 10;

/* A task on its way. It has its effect at one moment, and is answered at a later one. */
struct fake_request {
    struct task *task; /* NULL once the client has stopped waiting */
    char *text;
    struct fake_machine *machine;
    struct fake_script script;
    struct sections output;
    enum { ANSWERED, LOST_ON_THE_WAY, ANSWER_LOST, ARRIVES_LATE, RUNS_TWICE } fate;
    double runs_at, ends_at; /* 0 until the request reaches the head of its queue */
    bool has_run;
    struct fake_request *next;
};

static struct fake_fleet *open_fleet;

static double fake_random(void)
{
    return (double)pick(0, 999) / 1000;
}

static size_t position_of(const struct fake_fleet *fleet, const char *name)
{
    size_t position = 0;
    while (position < fleet->host_count && !text_equal(fleet->hosts[position].target.name, name))
        position++;
    return position;
}

static void judge(struct host *host)
{
    host->judged = fake_now();
    judge_host(host);
}

static struct label claim_id(const char *file)
{
    file += file[0] == '.';
    return units_label("%.*s", (int)strcspn(file, "-."), file);
}

const char *fake_fleet_owner(const struct fake_fleet *fleet, const char *file)
{
    for (size_t i = 0; i < fleet->client_count; i++)
        if (text_starts(file + (file[0] == '.'), units_label("%s0", fleet->clients[i].user).text) &&
            fleet->clients[i].logins[0])
            return fleet->clients[i].user;
    size_t position = 0;
    assert_true(lookup_find(&fleet->owners, claim_id(file).text, &position));
    return fleet->clients[position].user;
}

/* A claim belongs to the client whose task is the first to name its file. */
static void note_owners(struct fake_client *client, const struct strings *call)
{
    static struct pattern file = {.source = "^[\\w-]+\\.claim$"};
    struct fake_fleet *fleet = client->fleet;
    for (size_t i = 0; i < call->count; i++)
        if (pattern_match(&file, call->items[i], &(struct match){0}) &&
            !lookup_find(&fleet->owners, claim_id(call->items[i]).text, &(size_t){0}))
            lookup_add(&fleet->owners, claim_id(call->items[i]).text,
                       (size_t)(client - fleet->clients));
}

/* Every script runs under the test's own account, so a listing gets the users' names here. */
static void name_owners(const struct fake_client *client, struct sections *output)
{
    for (size_t i = 0; i < output->names.count; i++) {
        if (!text_equal(output->names.items[i], "claims") || !*output->texts.items[i])
            continue;
        struct strings lines = {0};
        strings_split(&lines, output->texts.items[i], "\n");
        assert_true(claims_check_listing(output->texts.items[i], &(struct error){0}));
        struct buffer text = {0};
        buffer_format(&text, "%ld %s\n", units_leading_number(lines.items[0]), client->user);
        for (size_t j = 1; j < lines.count; j++) {
            const char *file = strchr(lines.items[j], '\t') + 1;
            buffer_format(&text, "%s\t%s\n", fake_fleet_owner(client->fleet, file), file);
        }
        alloc_replace(&output->texts.items[i], buffer_detach(&text));
        strings_free(&lines);
    }
}

static void read_claims(const struct fake_client *client, struct fake_machine *machine,
                        struct host *host)
{
    struct source_call call = {.settings = &machine->group.settings};
    claims_source.add_script(&call);
    struct sections output = {0};
    struct fake_script script = fake_script_start(machine, call.script.data, &output);
    assert_true(script.frames.finished);
    name_owners(client, &output);
    claims_read(&output, fake_now(), host);
    fake_script_free(&script);
    sections_free(&output);
    buffer_clear(&call.script);
}

/* Jobs never show on their GPUs, as in their first minutes, so only the leases keep them apart. */
static void read_host(struct fake_client *client, size_t position)
{
    struct fake_machine *fake = &client->fleet->hosts[position];
    struct host *host = host_new();
    host->name = xstrdup(fake->target.name);
    host->login = xstrdup(client->user);
    host->rules = fake->group.settings.rules = client->fleet->rules;
    host->status = HOST_OK;
    host->machine.resources.driver_version = xstrdup("550.00");
    for (long i = 0; i < fake->gpus; i++)
        add_gpu(host, i < fake->busy_gpus ? 9000 : 0, 0);
    host->resting = client->resting[position];
    if (fake->down || fake_now() < client->offline_until)
        host_fail(host, HOST_TIMEOUT, "no answer");
    else
        read_claims(client, fake, host);
    judge(host);
    host_free(client->hosts[position]);
    client->hosts[position] = host;
    client->next_probe[position] =
        fake_now() + (host->resting && host_was_read(host) ? SCHEDULE_REST : PROBE_INTERVAL);
    client->news = true;
}

static const struct snapshot *get_snapshot(void *context)
{
    struct fake_client *client = context;
    memcpy(client->ranked, client->hosts, sizeof client->ranked);
    client->snapshot = (struct snapshot){
        .time = fake_now(), .hosts = client->ranked, .count = client->fleet->host_count};
    snapshot_rank(&client->snapshot);
    return &client->snapshot;
}

static const struct target *get_target(void *context, const char *name)
{
    const struct fake_fleet *fleet = ((struct fake_client *)context)->fleet;
    size_t position = position_of(fleet, name);
    return position < fleet->host_count ? &fleet->hosts[position].target : NULL;
}

static void send_task(void *context, const char *name, struct task *task)
{
    struct fake_client *client = context;
    struct fake_request **end = &client->queues[position_of(client->fleet, name)];
    while (*end)
        end = &(*end)->next;
    *end = xcalloc(1, sizeof **end);
    (*end)->task = task;
    char *call = strings_join_quoted(&task->call);
    (*end)->text =
        xformat("%s%s%s\n", text_or(client->logins[position_of(client->fleet, name)], ""),
                buffer_text(&task->functions), call);
    free(call);
    (*end)->machine = &client->fleet->hosts[position_of(client->fleet, name)];
    note_owners(client, &task->call);
}

static void cancel_task(void *context, const char *name, struct task *task)
{
    struct fake_client *client = context;
    struct fake_request *request = client->queues[position_of(client->fleet, name)];
    for (; request; request = request->next)
        if (request->task == task)
            request->task = NULL;
}

static void probe_soon(void *context, const char *name)
{
    struct fake_client *client = context;
    client->next_probe[position_of(client->fleet, name)] = fake_now();
}

/* As polled_host_rest: a reading stays marked until the probe that ends the rest. */
static void rest(void *context, const char *name, bool resting)
{
    struct fake_client *client = context;
    size_t position = position_of(client->fleet, name);
    if (client->resting[position] && !resting)
        probe_soon(context, name);
    client->resting[position] = resting;
    client->hosts[position]->resting = client->hosts[position]->resting || resting;
}

/* A test that fails leaves its fleet open. */
static void free_open_fleet(void)
{
    if (open_fleet)
        fake_fleet_free(open_fleet);
}

struct fake_fleet *fake_fleet_new(size_t hosts, long gpus)
{
    static bool frees_at_exit;
    frees_at_exit = frees_at_exit || atexit(free_open_fleet) == 0;
    free_open_fleet();
    struct fake_fleet *fleet = open_fleet = xcalloc(1, sizeof *fleet);
    fleet->latency = 0.06;
    for (; fleet->host_count < hosts; fleet->host_count++)
        fake_machine_open(&fleet->hosts[fleet->host_count],
                          units_label("h%zu", fleet->host_count).text, gpus);
    fleet->rules = fleet->hosts[0].group.settings.rules;
    return fleet;
}

struct fake_client *fake_fleet_add_client(struct fake_fleet *fleet, const char *user)
{
    assert_true(fleet->client_count < FAKE_MAX_CLIENTS);
    struct fake_client *client = &fleet->clients[fleet->client_count++];
    *client = (struct fake_client){.fleet = fleet,
                                   .user = user,
                                   .remote = {.context = client,
                                              .snapshot = get_snapshot,
                                              .target = get_target,
                                              .send = send_task,
                                              .cancel = cancel_task,
                                              .probe = probe_soon,
                                              .rest = rest,
                                              .now = fake_now,
                                              .wall = fake_now,
                                              .random = fake_random}};
    for (size_t i = 0; i < fleet->host_count; i++)
        read_host(client, i);
    return client;
}

static void pop_request(struct fake_request **queue)
{
    struct fake_request *request = *queue;
    *queue = request->next;
    free(request->text);
    if (request->has_run)
        fake_script_free(&request->script);
    sections_free(&request->output);
    free(request);
}

void fake_client_kill(struct fake_client *client)
{
    for (size_t i = 0; i < client->fleet->host_count; i++) {
        struct fake_request *head = client->queues[i];
        while (head && head->next)
            pop_request(&head->next);
        if (head)
            head->task = NULL;
        rest(client, client->fleet->hosts[i].target.name, false);
    }
}

void fake_client_stop(struct fake_client *client, double seconds)
{
    client->stopped_until = fake_now() + seconds;
    if (seconds <= MINUTE)
        return;
    client->offline_until = client->stopped_until + 5;
    for (size_t i = 0; i < client->fleet->host_count; i++) {
        read_host(client, i);
        if (client->queues[i] && client->queues[i]->fate == ANSWERED)
            client->queues[i]->fate = ANSWER_LOST;
    }
}

static void begin_request(const struct fake_client *client, struct fake_request *request)
{
    const struct fake_fleet *fleet = client->fleet;
    if (request->machine->down || fake_now() < client->offline_until)
        request->fate = LOST_ON_THE_WAY;
    else if (fleet->repeats_tasks)
        request->fate = RUNS_TWICE;
    else if (fleet->failure_odds > 0 && one_in(fleet->failure_odds))
        request->fate = pick(LOST_ON_THE_WAY, RUNS_TWICE);
    request->runs_at = fake_now() + fleet->latency * fake_random();
    request->ends_at = request->runs_at + fleet->latency * fake_random();
    if (request->fate != ANSWERED && request->fate != RUNS_TWICE && one_in(2))
        request->ends_at = fake_now() + TASK_TIMEOUT;
}

static void run_unheard(const struct fake_request *request)
{
    struct sections output = {0};
    struct fake_script script = fake_script_start(request->machine, request->text, &output);
    fake_script_free(&script);
    sections_free(&output);
}

static void run_request(struct fake_fleet *fleet, struct fake_request *request)
{
    if (request->fate == ARRIVES_LATE) {
        struct fake_request *copy = xcalloc(1, sizeof *copy);
        *copy = (struct fake_request){.text = xstrdup(request->text),
                                      .machine = request->machine,
                                      .runs_at = request->ends_at + 5 * fake_random(),
                                      .next = fleet->late};
        fleet->late = copy;
        request->fate = LOST_ON_THE_WAY;
    } else if (request->fate == RUNS_TWICE) {
        /* The connection died before any answer came, and the task is sent over a new one. */
        run_unheard(request);
        request->runs_at = request->ends_at = fake_now() + fake_random();
        request->fate = ANSWERED;
    } else {
        request->script = fake_script_start(request->machine, request->text, &request->output);
        request->has_run = true;
    }
}

static void answer(struct fake_client *client, size_t position, struct fake_request *request)
{
    struct task *task = request->task;
    task->done = true;
    task->ran = request->fate == ANSWERED;
    client->news = true;
    if (!task->ran) {
        error_set_kind(&task->error, ERROR_NO_ANSWER, "the connection was cut");
        return;
    }
    name_owners(client, &request->output);
    task->output = request->output;
    request->output = (struct sections){0};
    claims_read(&task->output, fake_now(), client->hosts[position]);
    machine_drop_foreign_claims(&client->hosts[position]->machine);
    judge(client->hosts[position]);
}

static void serve(struct fake_client *client, size_t position)
{
    struct fake_request *request = client->queues[position];
    bool stopped = fake_now() < client->stopped_until;
    bool under_way = request && request->runs_at != 0;
    if (stopped && !under_way)
        return;
    /* Tasks go first, unless they have kept the probe waiting for long. */
    if (!under_way && fake_now() >= client->next_probe[position] + (request ? TASK_TIMEOUT : 0))
        read_host(client, position);
    if (!request)
        return;
    if (request->runs_at == 0)
        begin_request(client, request);
    if (!request->has_run && fake_now() >= request->runs_at && request->fate != LOST_ON_THE_WAY)
        run_request(client->fleet, request);
    if (stopped || fake_now() < request->ends_at)
        return;
    if (request->fate == ANSWERED && !fake_script_step(&request->script)) {
        if (fake_now() < request->runs_at + TASK_TIMEOUT)
            return;
        request->fate = ANSWER_LOST;
    }
    if (request->task)
        answer(client, position, request);
    pop_request(&client->queues[position]);
}

void fake_fleet_advance(struct fake_fleet *fleet)
{
    fake_clock_advance((double)pick(5, 40) / 1000);
    for (struct fake_request **late = &fleet->late; *late;) {
        if (fake_now() < (*late)->runs_at) {
            late = &(*late)->next;
        } else {
            run_unheard(*late);
            pop_request(late);
        }
    }
    for (size_t i = 0; i < fleet->host_count; i++) {
        fake_machine_step(&fleet->hosts[i]);
        for (size_t j = 0; j < fleet->client_count; j++)
            serve(&fleet->clients[j], i);
    }
}

size_t fake_fleet_count_claims(const struct fake_fleet *fleet)
{
    size_t total = 0;
    for (size_t i = 0, count = 0; i < fleet->host_count; i++, total += count)
        free(fake_machine_list_claims(&fleet->hosts[i], &count));
    return total;
}

long fake_fleet_count_overlaps(const struct fake_fleet *fleet)
{
    long count = 0;
    for (size_t i = 0; i < fleet->host_count; i++)
        count += fleet->hosts[i].overlaps;
    return count;
}

long fake_fleet_count_runs(const struct fake_fleet *fleet, const char *name)
{
    long count = 0;
    for (size_t i = 0; i < fleet->host_count; i++)
        for (size_t j = 0; j < fleet->hosts[i].job_count; j++)
            count += text_equal(fleet->hosts[i].jobs[j].name, name);
    return count;
}

long fake_rounds(long usual)
{
    return usual * units_leading_number(text_or(getenv("RACE_FACTOR"), "1"));
}

void fake_fleet_free(struct fake_fleet *fleet)
{
    open_fleet = NULL;
    fake_processes_kill_all();
    while (fleet->late)
        pop_request(&fleet->late);
    for (size_t i = 0; i < fleet->host_count; i++) {
        for (size_t j = 0; j < fleet->client_count; j++) {
            while (fleet->clients[j].queues[i])
                pop_request(&fleet->clients[j].queues[i]);
            host_free(fleet->clients[j].hosts[i]);
        }
        fake_machine_close(&fleet->hosts[i]);
    }
    lookup_free(&fleet->owners);
    free(fleet);
}
