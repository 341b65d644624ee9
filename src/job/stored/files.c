#include "gpufind/job/stored/files.h"

#include <math.h>

#include "gpufind/base/utf8.h"
#include "gpufind/executor/executors.h"
#include "gpufind/job/launch.h"
#include "gpufind/job/stored/offer.h"
#include "gpufind/job/stored/tasks.h"
#include "gpufind/source/claims/claims.h"
#include "gpufind/source/sources.h"

extern const char embedded_job_record_sh[];
extern const char embedded_job_control_sh[];
extern const char embedded_job_pending_sh[];
extern const char embedded_job_retry_sh[];
extern const char embedded_job_wrapper_sh[];
extern const char embedded_stored_json_sh[];
extern const char embedded_waiter_batch_sh[];
extern const char embedded_waiter_single_sh[];
extern const char embedded_waiter_start_sh[];
extern const char embedded_waiter_line_awk[];
extern const char embedded_waiter_main_sh[];
extern const char embedded_waiter_turn_sh[];

/* Hosts of high priority get this head start. */
enum { LOW_PRIORITY_DELAY = 3 };

struct label stored_key(const struct host *host)
{
    const char *uuid = NULL;
    for (size_t i = 0; !uuid && i < host->machine.gpu_count; i++)
        uuid = host->machine.gpus[i].uuid;
    return units_label("%.8s", text_digest(text_or(uuid, host->name)).text);
}

struct label stored_job_suffix(long number, long retry)
{
    return retry > 0 ? units_label("j%ldr%ld", number, retry) : units_label("j%ld", number);
}

static void add_file(struct strings *files, const char *name, struct buffer *text)
{
    strings_add(files, name);
    strings_adopt(files, buffer_detach(text));
}

static void add_waiter(const struct remote *remote, const char *host, struct strings *files)
{
    struct buffer text = {0};
    buffer_add(&text, embedded_job_record_sh);
    buffer_add(&text, embedded_job_control_sh);
    buffer_add(&text, embedded_job_pending_sh);
    buffer_add(&text, embedded_job_retry_sh);
    buffer_add(&text, embedded_job_wrapper_sh); /* for keep_ticket */
    executor_of_host(remote, host)->add_functions(&text);
    claims_add_list_function(&text);
    changes_add_functions(&text);
    stored_add_functions(&text);
    buffer_add(&text, embedded_stored_json_sh);
    buffer_add(&text, embedded_waiter_start_sh);
    buffer_add(&text, embedded_waiter_batch_sh);
    buffer_add(&text, embedded_waiter_single_sh);
    buffer_add(&text, embedded_waiter_turn_sh);
    buffer_add(&text, embedded_waiter_main_sh);
    buffer_add_assignment(&text, "line_program", embedded_waiter_line_awk);
    buffer_add(&text, "with_records start_own_waiters\n");
    add_file(files, "waiter.sh", &text);
}

/* The JSON of the job's record, but for its place. Sets `command` unless that is NULL. */
static char *describe(const struct stored_job *job, char **command)
{
    struct job_description description =
        job_describe(&(struct job){.text = job->text, .batch_line = (char *)job->batch_line},
                     job->setup, &(struct assignment){0});
    char *json = json_finish(record_write(&job_description_schema, &description), false);
    if (command)
        *command = xstrdup(text_or(description.command, ""));
    record_clear(&job_description_schema, &description);
    return json;
}

static void add_job(struct buffer *text, const char *id, const struct stored_content *content,
                    const struct stored_job *job)
{
    char *command = NULL;
    char *json = describe(job, &command);
    if (content->record)
        buffer_format(text, "%s) ", id);
    else
        buffer_format(text, "%sj%ld) ", id, job->number);
    buffer_add_call(text, "run_stored", job->setup->folder, text_or(job->setup->commit, ""),
                    job->setup->uncommitted ? "yes" : "", job->log, json, command,
                    text_or(job->line, ""), NULL);
    buffer_add(text, ";;\n");
    free(json);
    free(command);
}

static int by_number(const void *a, const void *b)
{
    return COMPARE(((const struct stored_job *)a)->number, ((const struct stored_job *)b)->number);
}

static void add_jobs(const struct stored_content *content, const char *id, struct strings *files)
{
    struct stored_job *jobs = NULL;
    size_t count = 0;
    for (size_t i = 0; i < content->job_count; i++)
        if (!content->jobs[i].is_stored)
            *APPEND(jobs, count) = content->jobs[i];
    sort_items(jobs, count, sizeof *jobs, by_number);
    for (size_t i = 0; i < count;) {
        long file = jobs[i].number / STORED_JOBS_IN_FILE;
        struct buffer text = {0};
        buffer_add(&text, "case $1 in\n");
        for (; i < count && jobs[i].number / STORED_JOBS_IN_FILE == file; i++)
            add_job(&text, id, content, &jobs[i]);
        buffer_add(&text, "esac\n");
        add_file(files, units_label("jobs.%ld", file).text, &text);
    }
    if (count > 0 && !content->record) { /* tells other clients whose lines these are */
        strings_add(files, "batch");
        strings_adopt(files, describe(jobs, NULL));
    }
    free(jobs);
}

/* Most hosts need the same wrapper, so it is named by its digest. */
static struct label add_wrapper(const struct launch *launch, const struct stored_content *content,
                                const struct stored_kind *kind, struct strings *files)
{
    char *text = launch_stored_wrapper(launch, &kind->job, content->record != NULL);
    struct label digest = units_label("%.12s", text_digest(text).text);
    struct label name = units_label("wrapper.%s", digest.text);
    if (!strings_contain(files, name.text))
        strings_add_each(files, name.text, text, NULL);
    free(text);
    return digest;
}

static char *join_uuids(const struct place *place)
{
    struct buffer uuids = {0};
    for (size_t i = 0; i < place->count; i++)
        buffer_item(&uuids, " ", "%s", device_uuid(&place->devices[i]));
    return buffer_detach(&uuids);
}

static void add_stored_fields(struct buffer *text, const struct stored_content *content,
                              const struct stored_kind *kind, const struct host *host, long seconds)
{
    struct claim lease = {.kind = CLAIM_FOR_JOB,
                          .note = (char *)kind->note,
                          .memory_mib =
                              kind->request->memory_mib > 0 ? kind->request->memory_mib : UNKNOWN,
                          .utilization_percent = UNKNOWN,
                          .cpus = UNKNOWN,
                          .ram_mib = UNKNOWN,
                          .time_limit = seconds > 0 ? seconds : UNKNOWN};
    strings_add_each(&lease.made_on, host->name, host->address, NULL);
    struct ticket ticket = {.command = (char *)(content->record ? "run" : "batch"),
                            .request = request_describe(kind->request),
                            .note = content->record ? (char *)kind->note : NULL,
                            .gpus = kind->request->gpus,
                            .nodes = 1,
                            .seconds = lease.time_limit};
    char *fields = claims_stored_fields(&lease);
    buffer_add_assignment(text, "lease_fields", fields);
    alloc_replace(&fields, claims_ticket_fields(&ticket));
    buffer_add_assignment(text, "ticket_fields", fields);
    free(fields);
    free(ticket.request);
    strings_free(&lease.made_on);
}

static void add_kind(struct buffer *text, const struct launch *launch,
                     const struct stored_content *content, size_t index, const struct place *offer,
                     long offered, struct strings *files)
{
    const struct stored_kind *kind = &content->kinds[index];
    long seconds = launch_time_limit(launch, &kind->job);
    char *wanted = join_uuids(offer);
    struct buffer terms = {0};
    buffer_format(&terms, "gpus=%ld seconds=%ld memory=%ld\n", kind->request->gpus, seconds,
                  kind->request->memory_mib);
    buffer_add_assignment(&terms, "wanted", wanted);
    buffer_format(text, "%zu)\n%sshape=%.12s wrapper=%s offered=%ld\n", index, terms.data,
                  text_digest(terms.data).text, add_wrapper(launch, content, kind, files).text,
                  offered);
    add_stored_fields(text, content, kind, offer->host, seconds);
    buffer_add(text, ";;\n");
    buffer_clear(&terms);
    free(wanted);
}

static void add_devices(struct buffer *text, const struct host *host, enum vendor vendor,
                        const struct settings *settings)
{
    struct buffer rule = {0};
    struct buffer devices = {0};
    for (struct device_cursor at = {0}; machine_next_device(&host->machine, &at);)
        if (at.instance ? at.instance->uuid : at.gpu->uuid)
            buffer_item(&devices, " ", "%s", at.instance ? at.instance->uuid : at.gpu->uuid);
    buffer_add_assignment(&rule, "devices", buffer_text(&devices));
    buffer_add_assignment(&rule, "claims", settings->claim_folder);
    sources_add_idle_rule(host, vendor, settings, &rule);
    buffer_format(text, "%srule=r%.12s\n", rule.data, text_digest(rule.data).text);
    buffer_clear(&devices);
    buffer_clear(&rule);
}

static void add_host(const struct stored_content *content, const struct remote *remote,
                     const struct home_host *member, bool has_better, const long *offered,
                     struct strings *files)
{
    const struct host *host = snapshot_find(remote_snapshot(remote), member->name);
    struct launch launch = {.remote = remote,
                            .setup = content->setup,
                            .assignment = &(struct assignment){.host = member->name}};
    struct buffer text = {0};
    buffer_format(&text, "# %s\nuse_kind() {\ncase $1 in\n", member->identity);
    enum vendor vendor = VENDOR_UNKNOWN;
    for (size_t i = 0; i < content->kind_count; i++) {
        struct place offer = offer_of_host(host, content->kinds[i].request);
        if (offer.count > 0 && vendor == VENDOR_UNKNOWN)
            vendor = gpu_vendor(offer.devices[0].gpu);
        if (offer.count > 0 && vendor == gpu_vendor(offer.devices[0].gpu))
            add_kind(&text, &launch, content, i, &offer, offered[i], files);
        place_free(&offer);
    }
    if (vendor == VENDOR_UNKNOWN) { /* a host that has gone silent keeps the file that it has */
        buffer_clear(&text);
        return;
    }
    buffer_format(
        &text,
        "esac\n}\nsubmitted=%lld expires=%lld delay=%d keep_seconds=%ld short_seconds=%ld "
        "max_claim_seconds=%ld\n",
        member->opened, member->opened / 1000 + llround(ceil(content->wait)),
        has_better && host->priority == PRIORITY_LOW ? LOW_PRIORITY_DELAY : 0,
        host->rules.keep_seconds, host->rules.short_seconds, host->rules.max_claim_seconds);
    json_t *name = json_text(host->name);
    char *json = json_dumps(name, JSON_ENCODE_ANY);
    json_decref(name);
    buffer_add_assignment(&text, "host_name", host->name);
    buffer_add_assignment(&text, "host_json", alloc_check(json));
    free(json);
    add_devices(&text, host, vendor, &remote_target(remote, host->name)->group->settings);
    add_file(files, units_label("host.%s", stored_key(host).text).text, &text);
}

static void add_queue(struct buffer *text, const struct stored_content *content, size_t kind)
{
    long count = 0;
    buffer_format(text, "kinds=\"$kinds %zu\" queue_%zu='", kind, kind);
    for (const struct stored_job *job = content->jobs; job < content->jobs + content->job_count;
         job++) {
        if (job->kind != kind || job->position == 0)
            continue;
        buffer_format(text, "%ld:%s ", job->position,
                      content->record ? "" : stored_job_suffix(job->number, job->retry).text);
        count++;
    }
    buffer_format(text, "' left_%zu=%ld\n", kind, count);
}

/* Its first line tells a waiter that it has changed. */
static void add_plan(const struct stored_content *content, struct strings *files)
{
    struct buffer text = {0};
    buffer_format(&text, "#%s\nlimit=%ld retries=%ld single=%s other_homes=%s kinds=''\n",
                  text_random().text, content->max_gpus, content->retries,
                  content->record ? "yes" : "", content->has_other_homes ? "yes" : "");
    buffer_format(&text, "counted='%ld %ld %ld'\n", content->succeeded, content->failed,
                  content->skipped);
    char *after = strings_join(content->after ? content->after : &(struct strings){0}, " ");
    char *title = utf8_clean(content->title);
    buffer_add_assignment(&text, "after", after);
    buffer_add_assignment(&text, "title", title);
    buffer_add_assignment(&text, "work_folder", content->setup->folder);
    for (size_t i = 0; i < content->kind_count; i++)
        add_queue(&text, content, i);
    add_file(files, "plan", &text);
    free(title);
    free(after);
}

void stored_list_files(const struct stored_content *content, const struct homes *homes,
                       const struct home *home, struct strings *files)
{
    const struct snapshot *snapshot = remote_snapshot(homes->remote);
    bool has_high = false;
    for (size_t i = 0; i < home->count; i++)
        has_high =
            has_high || snapshot_find(snapshot, home->hosts[i].name)->priority == PRIORITY_HIGH;
    long *offered = xcalloc(content->kind_count, sizeof *offered);
    for (size_t i = 0; i < content->kind_count; i++)
        offered[i] = offer_count_gpus(snapshot, content->kinds[i].request);
    for (size_t i = 0; i < home->count; i++)
        add_host(content, homes->remote, &home->hosts[i], has_high, offered, files);
    free(offered);
    add_jobs(content, homes->id.text, files);
    add_waiter(homes->remote, home->hosts[0].name, files);
    if (content->record) {
        strings_add(files, "record");
        strings_adopt(files,
                      json_finish(record_write(&job_description_schema, content->record), false));
    }
    add_plan(content, files);
}
