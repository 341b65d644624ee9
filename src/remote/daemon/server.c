#include "gpufind/remote/daemon/server.h"

#include <math.h>
#include <stdlib.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "gpufind/base/clock.h"
#include "gpufind/base/interrupt.h"
#include "gpufind/remote/admission.h"
#include "gpufind/remote/daemon/connections.h"
#include "gpufind/remote/daemon/loan.h"
#include "gpufind/remote/daemon/message.h"
#include "gpufind/remote/probe.h"
#include "gpufind/remote/worker.h"
#include "gpufind/remote/worker_pool.h"
#include "gpufind/transport/link.h"
#include "gpufind/transport/local_socket.h"
#include "gpufind/transport/socket.h"

enum { MAX_REQUEST_BYTES = 1 << 20 };

/* How long a new daemon waits for its first client, and any client may take to speak or listen. */
static const double CLIENT_TIMEOUT = 10;

struct client {
    int fd; /* -1 once the client has gone; its probe goes on */
    struct buffer input, output;
    json_t *request;
    struct kept_connection *kept;
    struct worker *worker;
    bool retried, answered;
    bool has_loan; /* of `kept` */
    double began;  /* when the client connected, or was answered */
};

struct server {
    int listener;
    struct worker_pool *pool;
    struct connections connections;
    struct client **clients;
    size_t count;
    double next_progress;
    double wait_until; /* for a first client */
};

static void add_client(struct server *server, int fd)
{
    struct client *client = xcalloc(1, sizeof *client);
    *client = (struct client){.fd = fd, .began = clock_now()};
    socket_set_blocking(fd, false);
    *APPEND(server->clients, server->count) = client;
}

static void accept_clients(struct server *server)
{
    for (int fd; (fd = local_socket_accept(server->listener)) >= 0;)
        add_client(server, fd);
}

static void lend(struct server *server, struct client *client, const struct probe_request *request)
{
    client->kept = connections_lend(&server->connections, request);
    client->has_loan = client->kept != NULL;
    if (!client->has_loan) {
        socket_close(&client->fd);
        return;
    }
    const struct link_facts *facts = link_facts(client->kept->connection.link);
    message_add(&client->output,
                message_of_terms((struct loan_terms){clock_wall() - facts->opened, facts->carrier,
                                                     text_or(facts->address, "")}));
}

/* A client that has gone without giving the connection back may have left it in any state. */
static void step_loan(struct server *server, struct client *client)
{
    struct link *link = client->kept->connection.link;
    enum loan_state state = loan_step(link, &client->input, &client->output);
    if (state == LOAN_GOES_ON && client->fd >= 0)
        return;
    if (state != LOAN_RETURNED)
        link_abort(link);
    connections_release(&server->connections, client->kept);
    client->has_loan = false;
    client->answered = true;
    client->began = clock_now();
}

/* The timeout is the request's own, unless part of it has been lost on a dead connection. */
static void start_request(struct server *server, struct client *client, double seconds_lost)
{
    struct probe_request request;
    if (!message_read_request(client->request, &request)) {
        probe_request_free(&request);
        socket_close(&client->fd);
        return;
    }
    if (request.borrows) {
        lend(server, client, &request);
        probe_request_free(&request);
        return;
    }
    server->wait_until = 0;
    client->kept = connections_acquire(&server->connections, &request, seconds_lost == 0);
    client->worker = worker_new(&client->kept->connection, NULL);
    client->worker->keep = client->kept->request.config.groups[0]->settings.persist > 0;
    client->worker->shares_master = true;
    struct work *work = &client->worker->work;
    work->timeout = fmax(work->timeout - seconds_lost, work->timeout / 2);
    worker_pool_submit(server->pool, work);
}

static void read_request(struct server *server, struct client *client)
{
    bool open = socket_receive(client->fd, &client->input);
    if (!client->request && (client->request = message_next(&client->input)))
        start_request(server, client, 0);
    if (!open || (!client->has_loan && client->input.length > MAX_REQUEST_BYTES))
        socket_close(&client->fd);
}

static void answer(struct client *client, struct probe_result result)
{
    message_add(&client->output, message_of_result(result));
    client->answered = true;
    client->began = clock_now();
}

static void handle_overdue(struct client *client)
{
    struct trace trace;
    struct host *host = worker_give_up(client->worker, &trace);
    answer(client, (struct probe_result){host, trace.fault, CARRIER_AUTO});
    host_free(host);
}

static void handle_finished(struct server *server, struct client *client)
{
    struct worker *worker = client->worker;
    const struct trace *trace = &worker->work.attempt.trace;
    bool again =
        !client->answered && !client->retried && link_was_dead(client->kept->connection.link);
    if (!worker->host)
        worker->host = probe_unread(client->kept->connection.target, trace);
    if (!client->answered && !again)
        answer(client, (struct probe_result){worker->host, trace->fault, worker->carrier});
    worker_free(worker);
    client->worker = NULL;
    connections_release(&server->connections, client->kept);
    client->retried = true;
    if (again)
        start_request(server, client, fmax(clock_now() - client->began, 0.001));
}

static struct client *client_of(const struct server *server, const struct work *work)
{
    for (size_t i = 0; i < server->count; i++)
        if (server->clients[i]->worker == (const struct worker *)work)
            return server->clients[i];
    abort(); /* a client is kept for as long as its worker runs */
}

static void collect(struct server *server)
{
    bool overdue = false;
    for (struct work *work; (work = worker_pool_collect(server->pool, &overdue));) {
        if (overdue)
            handle_overdue(client_of(server, work));
        else
            handle_finished(server, client_of(server, work));
    }
}

static void report_progress(struct server *server)
{
    double now = clock_now();
    if (now < server->next_progress)
        return;
    server->next_progress = now + MESSAGE_PROGRESS_INTERVAL;
    for (size_t i = 0; i < server->count; i++) {
        struct client *client = server->clients[i];
        if (client->fd < 0 || !client->worker || client->answered || client->output.length > 0)
            continue;
        const struct work *work = &client->worker->work;
        double left = work->has_thread ? work->attempt.deadline - now : work->timeout;
        message_add(&client->output,
                    message_of_progress((struct probe_progress){work->attempt.step, left}));
    }
}

/* Sends what is pending, and returns false once nothing more is to be done for the client. */
static bool flush(struct client *client)
{
    if (client->has_loan) {
        /* A client that has hung up is read to its end, where it may give the connection back. */
        if (client->fd >= 0 && !socket_send(client->fd, &client->output))
            buffer_clear(&client->output);
        return true;
    }
    bool is_served = client->worker && !client->answered;
    if (client->fd >= 0 && (!socket_send(client->fd, &client->output) ||
                            (client->answered && client->output.length == 0) ||
                            (!is_served && clock_now() > client->began + CLIENT_TIMEOUT)))
        socket_close(&client->fd);
    return client->fd >= 0 || client->worker;
}

static void flush_all(struct server *server)
{
    size_t count = 0;
    for (size_t i = 0; i < server->count; i++) {
        struct client *client = server->clients[i];
        if (flush(client)) {
            server->clients[count++] = client;
            continue;
        }
        buffer_clear(&client->input);
        buffer_clear(&client->output);
        json_decref(client->request);
        free(client);
    }
#ifdef __GLIBC__
    if (count == 0 && server->count > 0)
        malloc_trim(0); /* the daemon may now sit idle for hours */
#endif
    server->count = count;
}

/* A thread that is stuck, as in a name look-up, does not keep the daemon alive. */
static bool has_work(const struct server *server)
{
    size_t stuck = 0;
    for (size_t i = 0; i < server->count; i++)
        stuck += server->clients[i]->fd < 0 && server->clients[i]->answered;
    return server->count > stuck || server->connections.count > stuck ||
           clock_now() < server->wait_until;
}

static void wait_and_read(struct server *server, double until)
{
    size_t count = server->count;
    /* The clients' own, then the listener, then those of the loans. */
    struct pollfd *fds = xcalloc(count + 1 + count * STREAM_FDS, sizeof *fds);
    size_t used = 0;
    for (size_t i = 0; i < count; i++) {
        const struct client *client = server->clients[i];
        fds[i] = (struct pollfd){client->fd, client->output.length > 0 ? POLLIN | POLLOUT : POLLIN};
        if (client->has_loan) {
            loan_watch(client->kept->connection.link, &client->output, &fds[count + 1 + used]);
            used += STREAM_FDS;
        }
    }
    fds[count] = (struct pollfd){server->listener, POLLIN};
    if (count > 0)
        until = fmin(until, server->next_progress);
    worker_pool_wait(server->pool, until, fds, count + 1 + used);
    for (size_t i = 0; i < count; i++) {
        if (fds[i].revents)
            read_request(server, server->clients[i]);
        if (server->clients[i]->has_loan)
            step_loan(server, server->clients[i]);
    }
    if (fds[count].revents)
        accept_clients(server);
    free(fds);
}

static void step(struct server *server, double until)
{
    wait_and_read(server, until);
    collect(server);
    report_progress(server);
    flush_all(server);
}

static bool has_loans(const struct server *server)
{
    for (size_t i = 0; i < server->count; i++)
        if (server->clients[i]->has_loan)
            return true;
    return false;
}

void daemon_serve(const struct transport_options *options, int listener, const int *clients,
                  size_t client_count, void (*retire)(void *context), void *context)
{
    struct server server = {.listener = listener,
                            .pool = worker_pool_new(admission_max_connections()),
                            .connections = {.options = *options},
                            .wait_until = listener >= 0 ? clock_now() + CLIENT_TIMEOUT : 0};
    server.connections.options.may_prompt = false;
    for (size_t i = 0; i < client_count; i++)
        add_client(&server, clients[i]);
    for (double until = 0; has_work(&server) && !interrupt_pending();) {
        step(&server, server.wait_until > 0 ? fmin(until, server.wait_until) : until);
        /* The wait's own clock stands still while a laptop sleeps, so it is kept short. */
        until = fmin(connections_expire(&server.connections, clock_now()), clock_now() + MINUTE);
    }
    socket_close(&server.listener);
    /* An attached job would end with the connection that it has borrowed. */
    if (has_loans(&server))
        connections_expire(&server.connections, INFINITY);
    if (retire)
        retire(context);
    while (has_loans(&server)) {
        step(&server, INFINITY);
        connections_expire(&server.connections, INFINITY);
    }
}
