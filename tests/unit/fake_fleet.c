#include "fake_fleet.h"

#include "gpufind/source/claims/claims.h"

#include "fake_host.h"
#include "support.h"

static const double PROBE_INTERVAL = 2;
static const double TASK_TIMEOUT = 10;

/* A task on its way. It has its effect at one moment, and is answered at a later one. */
struct fake_request {
    struct task *task; /* NULL once the client has stopped waiting */
    struct strings call;
    struct sections output;
    enum { ANSWERED, LOST_ON_THE_WAY, ANSWER_LOST } fate;
    double runs_at, ends_at; /* 0 until the request reaches the head of its queue */
    bool has_run;
    struct fake_request *next;
};

static double now = 1800000000;

double fake_now(void)
{
    return now;
}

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
    host->judged = now;
    judge_host(host);
}

/* Jobs never show on their GPUs, as in their first minutes, so only the leases keep them apart. */
static void read_host(struct fake_client *client, size_t position)
{
    const struct fake_host *fake = &client->fleet->hosts[position];
    struct host *host = host_new();
    host->name = xstrdup(fake->target.name);
    host->login = xstrdup(client->user);
    host->rules = client->fleet->group.settings.rules;
    host->status = HOST_OK;
    for (long i = 0; i < fake->gpus; i++)
        add_gpu(host, 0, 0);
    struct sections output = {0};
    fake_host_list_claims(fake, client->user, &output);
    claims_read(&output, now, host);
    sections_free(&output);
    if (fake->down || now < client->offline_until) {
        host_fail(host, HOST_TIMEOUT, "no answer");
        machine_drop_claims(&host->machine);
    }
    judge(host);
    host_free(client->hosts[position]);
    client->hosts[position] = host;
    client->next_probe[position] = now + PROBE_INTERVAL;
    client->news = true;
}

static const struct snapshot *get_snapshot(void *context)
{
    struct fake_client *client = context;
    memcpy(client->ranked, client->hosts, sizeof client->ranked);
    client->snapshot =
        (struct snapshot){.time = now, .hosts = client->ranked, .count = client->fleet->host_count};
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
    strings_extend(&(*end)->call, &task->call);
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
    client->next_probe[position_of(client->fleet, name)] = now;
}

struct fake_fleet *fake_fleet_new(size_t hosts, long gpus)
{
    struct fake_fleet *fleet = xcalloc(1, sizeof *fleet);
    settings_init(&fleet->group.settings);
    for (; fleet->host_count < hosts; fleet->host_count++)
        fleet->hosts[fleet->host_count] = (struct fake_host){
            .target = {.name = xformat("h%zu", fleet->host_count), .group = &fleet->group},
            .gpus = gpus};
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
    strings_free(&request->call);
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
    }
}

void fake_client_stop(struct fake_client *client, double seconds)
{
    client->stopped_until = now + seconds;
    if (seconds <= MINUTE)
        return;
    client->offline_until = client->stopped_until + 5;
    for (size_t i = 0; i < client->fleet->host_count; i++) {
        read_host(client, i);
        if (client->queues[i] && client->queues[i]->fate == ANSWERED)
            client->queues[i]->fate = ANSWER_LOST;
    }
}

static void begin_request(const struct fake_client *client, const struct fake_host *host,
                          struct fake_request *request)
{
    const struct fake_fleet *fleet = client->fleet;
    if (host->down || now < client->offline_until)
        request->fate = LOST_ON_THE_WAY;
    else if (fleet->failure_odds > 0 && one_in(fleet->failure_odds))
        request->fate = one_in(2) ? LOST_ON_THE_WAY : ANSWER_LOST;
    request->runs_at = now + 0.06 * fake_random();
    request->ends_at = request->runs_at + 0.06 * fake_random();
    if (request->fate != ANSWERED && one_in(2))
        request->ends_at = now + TASK_TIMEOUT;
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
    task->output = request->output;
    request->output = (struct sections){0};
    claims_read(&task->output, now, client->hosts[position]);
    machine_drop_foreign_claims(&client->hosts[position]->machine);
    judge(client->hosts[position]);
}

static void serve(struct fake_client *client, size_t position)
{
    struct fake_host *host = &client->fleet->hosts[position];
    struct fake_request *request = client->queues[position];
    bool stopped = now < client->stopped_until;
    bool under_way = request && request->runs_at != 0;
    if (stopped && !under_way)
        return;
    /* Tasks go first, unless they have kept the probe waiting for long. */
    if (!under_way && now >= client->next_probe[position] + (request ? TASK_TIMEOUT : 0))
        read_host(client, position);
    if (!request)
        return;
    if (request->runs_at == 0)
        begin_request(client, host, request);
    if (!request->has_run && now >= request->runs_at && request->fate != LOST_ON_THE_WAY) {
        fake_host_call(client->fleet, host, client->user, &request->call, &request->output);
        request->has_run = true;
    }
    if (stopped || now < request->ends_at)
        return;
    if (request->task)
        answer(client, position, request);
    pop_request(&client->queues[position]);
}

void fake_fleet_advance(struct fake_fleet *fleet)
{
    now += (double)pick(5, 40) / 1000;
    for (size_t i = 0; i < fleet->host_count; i++) {
        fake_host_run_jobs(&fleet->hosts[i]);
        for (size_t j = 0; j < fleet->client_count; j++)
            serve(&fleet->clients[j], i);
    }
}

size_t fake_fleet_count_claims(const struct fake_fleet *fleet)
{
    size_t count = 0;
    for (size_t i = 0; i < fleet->host_count; i++)
        for (size_t j = 0; j < fleet->hosts[i].claim_count; j++)
            count +=
                (double)(fleet->hosts[i].claims[j].expires - fleet->hosts[i].clock_offset) > now;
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

void fake_fleet_free(struct fake_fleet *fleet)
{
    for (size_t i = 0; i < fleet->host_count; i++) {
        for (size_t j = 0; j < fleet->client_count; j++) {
            while (fleet->clients[j].queues[i])
                pop_request(&fleet->clients[j].queues[i]);
            host_free(fleet->clients[j].hosts[i]);
        }
        fake_host_free(&fleet->hosts[i]);
    }
    settings_free(&fleet->group.settings);
    free(fleet);
}
