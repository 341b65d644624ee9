/*
 * Any user writes a job's name, which precedes the fields that count, and its comment and paths,
 * which follow them. So a job is found by its stamped SubmitTime, and read outwards from there.
 */
#include "gpufind/source/slurm/jobs.h"

#include <string.h>

#include "gpufind/base/text.h"
#include "gpufind/base/units.h"
#include "gpufind/source/slurm/gres.h"
#include "gpufind/source/slurm/text.h"

struct reader {
    const struct job_source *source;
    struct cluster *cluster;
    struct lookup users;
    struct lookup partitions;
};

struct job {
    struct slice before; /* from the previous job's facts to the submit time */
    struct slice facts;  /* from there to the first free text */
    struct slice after;  /* from there to the next job */
};

static struct cluster_user *user_of(struct reader *reader, const char *name)
{
    struct cluster *cluster = reader->cluster;
    size_t position = cluster->user_count;
    if (!lookup_find(&reader->users, text_or(name, ""), &position)) {
        lookup_add(&reader->users, text_or(name, ""), position);
        APPEND(cluster->users, cluster->user_count)->user = xstrdup(name);
    }
    return &cluster->users[position];
}

static void add_amount(long *total, long amount)
{
    *total = MIN(*total + MAX(amount, 0), UNITS_MAX);
}

static long count_kept_nodes(const struct reader *reader, struct slice line, const char *key)
{
    struct strings names = slurm_hosts(line, key);
    long kept = 0;
    for (size_t i = 0; i < names.count; i++)
        kept += !lookup_find(reader->source->left_out, names.items[i], NULL);
    strings_free(&names);
    return kept;
}

static void count_detail(const struct reader *reader, struct slice line, struct cluster_user *held)
{
    long nodes = count_kept_nodes(reader, line, "Nodes=");
    char *cpus = slurm_value(line, "CPU_IDs=");
    char *gres = slurm_value(line, slice_find(line, "GRES_IDX=") ? "GRES_IDX=" : "GRES=");
    add_amount(&held->cpus, nodes * slurm_count_numbers(cpus));
    add_amount(&held->memory_mib, nodes * slurm_number(line, "Mem="));
    add_amount(&held->gpus, nodes * slurm_gres_count_gpus(gres));
    free(gres);
    free(cpus);
}

static char *resources_of(const struct job *job, const char *newer_key)
{
    return slurm_value(job->facts, slice_find(job->facts, newer_key) ? newer_key : "TRES=");
}

static struct cluster_user count_resources(const struct reader *reader, const struct job *job)
{
    struct cluster_user held = {0};
    const char *detail = slice_find(job->facts, "Nodes=");
    if (!detail && count_kept_nodes(reader, job->facts, "NodeList=") > 0) {
        char *tres = resources_of(job, "AllocTRES=");
        held = (struct cluster_user){.cpus = slurm_number(job->facts, "NumCPUs="),
                                     .memory_mib = slurm_tres(tres, "mem"),
                                     .gpus = slurm_tres_gpus(tres)};
        free(tres);
    }
    while (detail) {
        const char *next = slice_find((struct slice){detail + 1, job->facts.end}, "Nodes=");
        count_detail(reader, (struct slice){detail, next ? next : job->facts.end}, &held);
        detail = next;
    }
    return held;
}

static void count_running(struct reader *reader, const struct job *job, const char *state)
{
    char *name = slurm_value(
        (struct slice){slice_find_last(job->before, "UserId="), job->before.end}, "UserId=");
    struct cluster_user held = count_resources(reader, job);
    if (name && (held.cpus > 0 || held.gpus > 0)) {
        name[strcspn(name, "(")] = '\0';
        struct cluster_user *user = user_of(reader, text_or(name, NULL));
        add_amount(&user->cpus, text_equal(state, "SUSPENDED") ? 0 : held.cpus);
        add_amount(&user->memory_mib, held.memory_mib);
        add_amount(&user->gpus, held.gpus);
    }
    free(name);
}

static bool asks_for_gpus(const struct reader *reader, const struct job *job)
{
    static const char *const keys[] = {
        "TresPerJob=", "TresPerNode=", "TresPerSocket=", "TresPerTask=", "Gres="};
    char *tres = resources_of(job, "ReqTRES=");
    bool asks = slurm_tres_gpus(tres) > 0;
    free(tres);
    struct slice tail = job->after; /* these keys follow the last of the free text */
    const char *last_text =
        slice_find_last(tail, slice_find(tail, "Power=") ? "Power=" : "StdOut=");
    tail.start = last_text && slice_find(tail, "TresPer") ? last_text : tail.start;
    for (size_t i = 0; !asks && !reader->source->tracks_gpus && i < COUNT_OF(keys); i++) {
        char *wanted = slurm_value(tail, keys[i]);
        asks = slurm_gres_count_gpus(wanted) > 0;
        free(wanted);
    }
    return asks;
}

/* An array counts by its waiting tasks, unless free text makes its first line doubtful. */
static long count_tasks(const struct job *job)
{
    const char *start = slice_find(job->before, "JobId=");
    const char *name = slice_find((struct slice){start, job->before.end}, "JobName=");
    if (!name || start != slice_find_last(job->before, "JobId="))
        return 1;
    char *tasks = slurm_long_value((struct slice){start, name}, "ArrayTaskId=");
    long count = MAX(slurm_count_numbers(tasks), 1);
    free(tasks);
    return count;
}

/* A job that is held, or that waits for another job or for its begin time, wants no GPU yet. */
static bool is_eligible(const struct job *job)
{
    static const char *const reasons[] = {"JobHeldUser", "JobHeldAdmin", "BeginTime", "Dependency",
                                          "DependencyNeverSatisfied"};
    char *reason = slurm_value(
        (struct slice){slice_find_last(job->before, "JobState="), job->before.end}, "Reason=");
    long priority = slurm_number(
        (struct slice){slice_find_last(job->before, "Priority="), job->before.end}, "Priority=");
    bool eligible = priority != 0 && text_position(reason, reasons, COUNT_OF(reasons)) < 0;
    free(reason);
    return eligible;
}

static void count_pending(const struct reader *reader, const struct job *job)
{
    struct strings names = {0};
    char *list = slurm_value(job->facts, "Partition=");
    strings_split(&names, is_eligible(job) && asks_for_gpus(reader, job) ? list : NULL, ",");
    for (size_t i = 0, position = 0; i < names.count; i++)
        if (lookup_find(&reader->partitions, names.items[i], &position))
            add_amount(&reader->cluster->partitions[position].pending_gpu_jobs, count_tasks(job));
    strings_free(&names);
    free(list);
}

static void count_job(struct reader *reader, const struct job *job)
{
    static const char *const holding[] = {"RUNNING",     "SUSPENDED", "COMPLETING",
                                          "CONFIGURING", "STOPPED",   "SIGNALING"};
    char *state = slurm_value(
        (struct slice){slice_find_last(job->before, "JobState="), job->before.end}, "JobState=");
    if (text_equal(state, "PENDING"))
        count_pending(reader, job);
    else if (text_position(state, holding, COUNT_OF(holding)) >= 0)
        count_running(reader, job, state);
    free(state);
}

static void count_jobs(struct reader *reader)
{
    struct slice rest = slice_of(reader->source->text);
    char *anchor = xformat(
        "SubmitTime=%s", text_has(rest.start, reader->source->stamp) ? reader->source->stamp : "");
    for (const char *at = slice_find(rest, anchor), *next = NULL; at; at = next) {
        next = slice_find((struct slice){at + 1, rest.end}, anchor);
        struct slice own = {at, next ? next : rest.end};
        const char *free_text = slice_find(own, "MinCPUsNode=");
        if (!free_text)
            continue; /* an imitation in a job's name, or a job cut short */
        struct slice following = {free_text, own.end};
        const char *next_job = slice_next_record(&following, "JobId=").start;
        count_job(reader, &(struct job){{rest.start, at},
                                        {at, free_text},
                                        {free_text, next_job ? next_job : own.end}});
        rest.start = free_text;
    }
    free(anchor);
}

static void count_locks_and_rest(struct reader *reader)
{
    struct cluster *cluster = reader->cluster;
    struct cluster_user rest = {0};
    for (size_t i = 0; i < cluster->node_count; i++) {
        const struct node *node = &cluster->nodes[i];
        add_amount(&rest.cpus, node->cpus_allocated);
        add_amount(&rest.memory_mib, node->memory_allocated_mib);
        add_amount(&rest.gpus, node->gpus_allocated);
        if (node->owner && node->gpus_total > 0) {
            struct cluster_user *owner = user_of(reader, node->owner);
            owner->gpus_locked += node->gpus_total;
            owner->gpus_locked_idle = figure_sum(
                owner->gpus_locked_idle, memory_left(node->gpus_allocated, node->gpus_total));
        }
    }
    for (size_t i = 0; i < cluster->user_count; i++) {
        rest.cpus -= cluster->users[i].cpus;
        rest.memory_mib -= cluster->users[i].memory_mib;
        rest.gpus -= cluster->users[i].gpus;
    }
    if (rest.cpus > 0 || rest.gpus > 0) {
        struct cluster_user *unattributed = user_of(reader, NULL);
        add_amount(&unattributed->cpus, rest.cpus);
        add_amount(&unattributed->memory_mib, rest.memory_mib);
        add_amount(&unattributed->gpus, rest.gpus);
    }
}

static int by_gpus_held(const void *left, const void *right)
{
    const struct cluster_user *a = left;
    const struct cluster_user *b = right;
    if (!a->user || !b->user)
        return COMPARE(!a->user, !b->user);
    int order = COMPARE(MAX(b->gpus, b->gpus_locked), MAX(a->gpus, a->gpus_locked));
    return order != 0 ? order : text_natural_order(a->user, b->user);
}

void slurm_jobs_read(const struct job_source *source, struct cluster *cluster)
{
    struct reader reader = {.source = source, .cluster = cluster};
    for (size_t i = 0; i < cluster->partition_count; i++)
        lookup_add(&reader.partitions, cluster->partitions[i].name, i);
    count_jobs(&reader);
    for (size_t i = 0; (!source->text || source->only_mine) && i < cluster->partition_count; i++)
        cluster->partitions[i].pending_gpu_jobs = UNKNOWN;
    count_locks_and_rest(&reader);
    sort_items(cluster->users, cluster->user_count, sizeof *cluster->users, by_gpus_held);
    lookup_free(&reader.users);
    lookup_free(&reader.partitions);
}
