#include "gpufind/batch/stored/division.h"

#include <math.h>

#include "gpufind/job/stored/offer.h"

/* A waiter gets this long to use GPUs that are free for it, since readings may be as old. */
static const double HUNGER_TIMEOUT = 3;
/* Taking a line back costs its home a process. */
enum { MAX_MOVED = 128 };

/* What a home has for each kind. */
struct supply {
    long gpus[PORTION_MAX_KINDS];
    long waiting[PORTION_MAX_KINDS];
    long most, free, load;
};

static const struct host *host_of(const struct portion *portion, size_t index)
{
    return snapshot_find(remote_snapshot(portion->batch->remote), portion->hosts.items[index]);
}

static bool waits_in(const struct batch_job *job, const struct portion *portion)
{
    return job->state == LINE_WAITING && job->stored.portion == portion &&
           portion_may_start(portion->batch, job) && !job->stored.leaves;
}

static struct supply supply_of(const struct portion *portion)
{
    const struct batch *batch = portion->batch;
    struct supply supply = {0};
    for (size_t i = 0; !portion->closes && i < portion->hosts.count; i++) {
        long free = 0;
        for (size_t kind = 0; kind < portion->kinds->count; kind++) {
            const struct request *request = portion->kinds->requests[kind];
            struct place candidates = place_candidates(host_of(portion, i), request);
            free = MAX(free, (long)candidates.count);
            place_free(&candidates);
            supply.gpus[kind] += offer_count_on(host_of(portion, i), request);
            supply.most = MAX(supply.most, supply.gpus[kind]);
        }
        supply.free += free;
    }
    for (size_t i = 0; i < batch->listed_count; i++) {
        if (waits_in(batch->listed[i], portion)) {
            supply.waiting[batch->listed[i]->stored.kind]++;
            supply.load += batch->listed[i]->line.request.gpus;
        }
    }
    return supply;
}

static struct supply *list_supplies(const struct division *division)
{
    struct supply *supplies = xcalloc(division->count, sizeof *supplies);
    for (size_t i = 0; i < division->count; i++)
        supplies[i] = supply_of(&division->portions[i]);
    for (size_t kind = 0; kind < division->kinds.count; kind++)
        if (offer_obstacle(remote_snapshot(division->batch->remote),
                           division->kinds.requests[kind]))
            for (size_t i = 0; i < division->count; i++)
                supplies[i].gpus[kind] = 0;
    return supplies;
}

/* A waiter judges one vendor's GPUs for a submission. */
static bool mixes_vendors(const struct snapshot *snapshot, const struct line_kinds *kinds)
{
    for (size_t i = 0; i < snapshot->count; i++) {
        unsigned seen = 0;
        for (size_t kind = 0; kind < kinds->count; kind++) {
            struct place offer = offer_of_host(snapshot->hosts[i], kinds->requests[kind]);
            seen |= offer.count > 0 ? 1U << gpu_vendor(offer.devices[0].gpu) : 0;
            place_free(&offer);
        }
        if (seen & (seen - 1))
            return true;
    }
    return false;
}

const char *division_sort_lines(struct division *division)
{
    const struct batch *batch = division->batch;
    const struct snapshot *snapshot = remote_snapshot(batch->remote);
    struct line_kinds *kinds = &division->kinds;
    for (size_t i = 0; i < batch->listed_count; i++) {
        struct batch_job *job = batch->listed[i];
        const struct request *request = &job->line.request;
        if (job->state != LINE_WAITING && !batch_job_is_open(job))
            continue;
        if (batch_job_is_open(job) && batch_attempt_is_other_work(batch, batch_attempt(batch, job)))
            return "a line has to end before it runs with the new -e, --setup or folder";
        size_t kind = 0;
        while (kind < kinds->count && !text_equal(kinds->requests[kind]->ticket, request->ticket))
            kind++;
        job->stored.kind = kind;
        if (kind < kinds->count)
            continue;
        if (kind == PORTION_MAX_KINDS)
            return "its lines have more than 16 different requests";
        /* A line that joins later may find its hosts silent, so division_deal judges that. */
        if (division->count == 0 && offer_obstacle(snapshot, request))
            return offer_obstacle(snapshot, request);
        kinds->requests[kinds->count++] = request;
    }
    return mixes_vendors(snapshot, kinds) ? "it needs two vendors' GPUs on one host" : NULL;
}

void division_adopt_running(struct division *division)
{
    const struct batch *batch = division->batch;
    for (size_t i = 0; i < batch->open_count; i++) {
        struct batch_job *job = batch->open[i];
        const struct job_attempt *attempt = batch_attempt(batch, job);
        if (!job->in_file || job->state != LINE_ACTIVE || !attempt->lease ||
            attempt->devices.count == 0)
            continue;
        for (size_t j = 0; j < division->count; j++)
            if (strings_contain(&division->portions[j].hosts, attempt->host) &&
                offer_count_on(snapshot_find(remote_snapshot(batch->remote), attempt->host),
                               &job->line.request) > 0)
                portion_add(&division->portions[j], job, job->stored.kind);
    }
}

/* --max-gpus, less the jobs that no waiter counts. */
static long count_allowed(const struct batch *batch)
{
    long allowed = batch->settings->max_gpus;
    for (size_t i = 0; i < batch->open_count; i++)
        if (!batch->open[i]->stored.is_counted)
            allowed -= (long)batch_attempt(batch, batch->open[i])->devices.count;
    return allowed;
}

static bool could_run(const struct portion *portion, const struct supply *supply, size_t kind)
{
    return supply->gpus[kind] > 0 && (portion->batch->settings->max_gpus == 0 ||
                                      portion->share >= portion->kinds->requests[kind]->gpus);
}

/* How long a line would wait behind `load` GPUs' worth of others. A free GPU comes first. */
static double delay(const struct supply *supply, long load, long gpus)
{
    return (double)(load - MIN(supply->free, gpus)) / (double)MAX(gpus, 1) + (load > supply->free);
}

/* The home whose share should grow to fit the kind; SIZE_MAX if one fits it already, or none can.
 */
static size_t home_to_widen(const struct division *division, const struct supply *supplies,
                            size_t kind, long left)
{
    const struct portion *portions = division->portions;
    size_t best = SIZE_MAX;
    for (size_t i = 0; i < division->count; i++) {
        if (could_run(&portions[i], &supplies[i], kind))
            return SIZE_MAX;
        if (supplies[i].gpus[kind] > 0 &&
            division->kinds.requests[kind]->gpus - portions[i].share <= left &&
            (best == SIZE_MAX ||
             supplies[i].free + portions[i].held > supplies[best].free + portions[best].held))
            best = i;
    }
    return best;
}

/* The home that has most use for one more GPU of the limit; NULL if each has all of its own. */
static struct portion *neediest(const struct division *division, const struct supply *supplies)
{
    struct portion *best = NULL;
    double least = INFINITY;
    for (size_t i = 0; i < division->count; i++) {
        struct portion *portion = &division->portions[i];
        double cost = delay(&supplies[i], portion->share + 1 - portion->held, supplies[i].most);
        if (portion->share < supplies[i].most && cost < least) {
            best = portion;
            least = cost;
        }
    }
    return best;
}

/* Each kind gets a home in which it fits, the widest first. The rest goes by the homes' sizes. */
static void divide_limit(struct division *division, const struct supply *supplies)
{
    long left = count_allowed(division->batch);
    long widest = 0;
    for (size_t i = 0; i < division->count; i++) {
        division->portions[i].share = 0;
        widest = MAX(widest, supplies[i].most);
    }
    for (long gpus = widest; gpus > 0; gpus--) {
        for (size_t kind = 0; kind < division->kinds.count; kind++) {
            size_t home = division->kinds.requests[kind]->gpus == gpus
                              ? home_to_widen(division, supplies, kind, left)
                              : SIZE_MAX;
            if (home == SIZE_MAX)
                continue;
            left -= gpus - division->portions[home].share;
            division->portions[home].share = gpus;
        }
    }
    for (struct portion *portion; left > 0 && (portion = neediest(division, supplies)); left--)
        portion->share++;
    if (division->count == 1) /* its hosts may have more GPUs later, with the client gone */
        division->portions->share += MAX(left, 0);
}

static bool has_failed_throughout(const struct batch_job *job, const struct portion *portion)
{
    for (size_t i = 0; i < portion->hosts.count; i++)
        if (!strings_contain(&job->failed_hosts, portion->hosts.items[i]))
            return false;
    return true;
}

static bool is_distrusted(const struct portion *portion, const struct strings *distrusted)
{
    for (size_t i = 0; i < portion->hosts.count; i++)
        if (!strings_contain(distrusted, portion->hosts.items[i]))
            return false;
    return true;
}

/* SIZE_MAX if no home could run the line. */
static size_t choose_home(const struct division *division, const struct supply *supplies,
                          const struct batch_job *job, const struct strings *distrusted)
{
    const double shunned = 1e9;
    size_t best = SIZE_MAX;
    double least = 0;
    for (size_t i = 0; i < division->count; i++) {
        const struct portion *portion = &division->portions[i];
        long gpus = supplies[i].gpus[job->stored.kind];
        double cost =
            delay(&supplies[i], supplies[i].load + job->line.request.gpus,
                  portion->share > 0 ? MIN(gpus, portion->share) : gpus) +
            shunned * (has_failed_throughout(job, portion) + is_distrusted(portion, distrusted) -
                       (portion == job->stored.target));
        if (could_run(portion, &supplies[i], job->stored.kind) &&
            (best == SIZE_MAX || cost < least)) {
            best = i;
            least = cost;
        }
    }
    return best;
}

const char *division_deal(struct division *division)
{
    const struct batch *batch = division->batch;
    struct supply *supplies = list_supplies(division);
    struct strings distrusted = {0};
    health_list_distrusted(&batch->health, batch->remote->now(), &distrusted);
    bool may_divide = batch->settings->max_gpus > 0;
    const char *obstacle = NULL;
    for (size_t i = 0; i < batch->listed_count; i++) {
        struct batch_job *job = batch->listed[i];
        struct portion *now = portion_may_start(batch, job) ? job->stored.portion : NULL;
        bool is_misplaced =
            now && (has_failed_throughout(job, now) ||
                    (batch->settings->max_gpus > 0 && now->share < job->line.request.gpus));
        if (job->state != LINE_WAITING || (now && (!is_misplaced || job->stored.leaves)))
            continue;
        size_t home = choose_home(division, supplies, job, &distrusted);
        if (home == SIZE_MAX && may_divide && !now) {
            divide_limit(division, supplies);
            may_divide = false;
            home = choose_home(division, supplies, job, &distrusted);
        }
        if (now && now->share < job->line.request.gpus && batch->settings->max_gpus > 0) {
            job->stored.leaves = true;
        } else if (now) {
            job->stored.leaves =
                home != SIZE_MAX && !has_failed_throughout(job, &division->portions[home]);
        } else if (home != SIZE_MAX) {
            portion_add(&division->portions[home], job, job->stored.kind);
            supplies[home].load += job->line.request.gpus;
        } else if (!obstacle) {
            const char *shortage =
                batch->settings->max_gpus > 0
                    ? "no home has both the GPUs for a line and enough of --max-gpus"
                    : "none of the hosts that took the batch could run one of its lines";
            obstacle = text_or(offer_obstacle(remote_snapshot(batch->remote), &job->line.request),
                               shortage);
        }
    }
    strings_free(&distrusted);
    free(supplies);
    return obstacle;
}

static bool has_room(const struct portion *portion, const struct request *request,
                     const struct strings *distrusted)
{
    for (size_t i = 0; i < portion->hosts.count; i++)
        if (!strings_contain(distrusted, portion->hosts.items[i]) &&
            offer_count_on(host_of(portion, i), request) > 0 &&
            place_host_fits(host_of(portion, i), request))
            return true;
    return false;
}

/* What the other homes leave of --max-gpus: by their shares, or by what they really hold. */
static long count_left_to(const struct division *division, const struct portion *portion,
                          bool by_share)
{
    long left = count_allowed(division->batch);
    for (size_t i = 0; i < division->count; i++)
        if (&division->portions[i] != portion)
            left -= by_share ? division->portions[i].share : division->portions[i].held;
    return left;
}

static void widen_share(struct division *division, struct portion *portion, long share)
{
    portion->share = MAX(portion->share, share);
    for (size_t i = 0; i < division->count; i++) {
        struct portion *other = &division->portions[i];
        long excess = portion->share - count_left_to(division, portion, true);
        if (other != portion && excess > 0)
            other->share -= MIN(excess, MAX(other->share - other->held, 0));
    }
}

/* Every other line goes, so that both homes keep roughly to the file's order. */
static void take_lines(const struct portion *donor, struct portion *portion, size_t kind)
{
    const struct batch *batch = donor->batch;
    long seen = 0;
    for (size_t i = 0; i < batch->listed_count && seen < 2L * MAX_MOVED; i++) {
        struct batch_job *job = batch->listed[i];
        if (waits_in(job, donor) && job->stored.kind == kind &&
            !has_failed_throughout(job, portion) && seen++ % 2 == 0) {
            job->stored.leaves = true;
            job->stored.target = portion;
        }
    }
}

/* Whether the home has free GPUs for a waiting line, and lacks only the line or enough of the
 * limit. */
static bool feed(struct division *division, const struct supply *supplies, size_t home, size_t kind,
                 const struct strings *distrusted)
{
    struct portion *portion = &division->portions[home];
    const struct request *request = division->kinds.requests[kind];
    bool is_limited = division->batch->settings->max_gpus > 0;
    long needed = portion->held + request->gpus;
    size_t donor = home;
    for (size_t i = 0; supplies[home].waiting[kind] == 0 && i < division->count; i++)
        donor = supplies[i].waiting[kind] > supplies[donor].waiting[kind] ? i : donor;
    if (supplies[donor].waiting[kind] == 0 ||
        (donor == home && (!is_limited || needed <= portion->share)) ||
        (is_limited && needed > count_left_to(division, portion, false)) ||
        !has_room(portion, request, distrusted))
        return false;
    if (portion->hungry_since == 0 ||
        portion->batch->remote->now() - portion->hungry_since < HUNGER_TIMEOUT)
        return true;
    if (is_limited)
        widen_share(division, portion,
                    MAX(needed, MIN(portion->held + supplies[home].free,
                                    count_left_to(division, portion, false))));
    if (donor != home)
        take_lines(&division->portions[donor], portion, kind);
    portion->hungry_since = 0;
    return true;
}

void division_balance(struct division *division)
{
    const struct batch *batch = division->batch;
    struct supply *supplies = list_supplies(division);
    struct strings distrusted = {0};
    health_list_distrusted(&batch->health, batch->remote->now(), &distrusted);
    for (size_t i = 0; i < division->count; i++) {
        struct portion *portion = &division->portions[i];
        bool is_hungry = false;
        for (size_t kind = 0; !is_hungry && !portion->closes && kind < division->kinds.count;
             kind++)
            is_hungry = feed(division, supplies, i, kind, &distrusted);
        if (!is_hungry || portion->hungry_since == 0)
            portion->hungry_since = is_hungry ? batch->remote->now() : 0;
    }
    strings_free(&distrusted);
    free(supplies);
}

void division_set_limits(struct division *division)
{
    for (size_t i = 0; division->batch->settings->max_gpus > 0 && i < division->count; i++) {
        struct portion *portion = &division->portions[i];
        long left = count_allowed(division->batch);
        for (const struct portion *other = division->portions;
             other < division->portions + division->count; other++)
            left -= other == portion ? 0 : MAX(MAX(other->limit, other->granted), other->held);
        long limit = MAX(MIN(portion->share, left), 0);
        portion->is_stale =
            portion->is_stale || (limit != portion->limit && portion->stage == PORTION_OPEN);
        portion->limit = limit;
    }
}
