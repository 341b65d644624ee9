#include "gpufind/job/job.h"

#include <math.h>
#include <string.h>

#include "gpufind/base/destination.h"
#include "gpufind/base/utf8.h"

struct token job_new_id(void)
{
    enum { ID_LENGTH = 8 };
    struct token id = text_random();
    id.text[ID_LENGTH] = '\0';
    return id;
}

double job_parse_time(const char *milliseconds, double offset)
{
    enum { MIN_DIGITS = 12, MAX_DIGITS = 13 }; /* from 1973 to 2286 */
    size_t digits = milliseconds ? strspn(milliseconds, TEXT_DIGITS) : 0;
    bool valid = digits >= MIN_DIGITS && digits <= MAX_DIGITS && !isnan(offset);
    return valid ? fmax(strtod(milliseconds, NULL) / 1000 + offset, 0) : 0;
}

char *job_client_name(void)
{
    return utf8_clean(destination_own_name().text);
}

bool job_name_is_valid(const char *name)
{
    char *clean = utf8_clean(name);
    bool valid = *name && text_equal(clean, name) && utf8_width(name) <= JOB_MAX_NAME;
    free(clean);
    return valid;
}

long job_time_limit(const struct request *request)
{
    return request->time_given ? request->time_limit : UNKNOWN;
}

struct job_description job_describe(const struct job *job, const struct job_setup *setup,
                                    const struct assignment *assignment)
{
    struct job_description description = {.version = JOB_DESCRIPTION_VERSION,
                                          .name = utf8_clean(setup->name),
                                          .command = utf8_clean(job->text),
                                          .directory = utf8_clean(setup->folder),
                                          .batch = utf8_clean(setup->batch),
                                          .batch_line = utf8_clean(job->batch_line),
                                          .options = utf8_clean(setup->options),
                                          .commit = xstrdup(setup->commit),
                                          .uncommitted = setup->uncommitted,
                                          .host = xstrdup(assignment->host)};
    strings_extend(&description.omitted, &setup->omitted);
    strings_extend(&description.hosts, &assignment->all_hosts);
    if (assignment->lease.count > 0) {
        const struct allocation_part *part = &assignment->lease.parts[0];
        description.lease = xstrdup(part->file);
        strings_split(&description.indices, part->indices, ",");
        strings_extend(&description.uuids, &part->uuids);
    }
    return description;
}

void job_setup_free(struct job_setup *setup)
{
    free(setup->folder);
    free(setup->options);
    free(setup->pending);
    free(setup->launch_script);
    free(setup->start_script);
    strings_free(&setup->link_names);
    strings_free(&setup->link_paths);
    strings_free(&setup->prefix);
    strings_free(&setup->omitted);
    strings_free(&setup->variables);
    strings_free(&setup->scheduler_options);
}

char *job_setup_describe_overrides(const struct job_setup *setup,
                                   const struct assignment *assignment)
{
    struct buffer names = {0};
    for (size_t i = 0; i < setup->variables.count; i++) {
        const char *given = setup->variables.items[i];
        size_t length = strcspn(given, "=");
        for (size_t j = 0; j < assignment->variables.count; j++) {
            const char *own = assignment->variables.items[j];
            if (strcspn(own, "=") == length && strncmp(given, own, length) == 0 &&
                !text_equal(given, own))
                buffer_item(&names, ", ", "%.*s", (int)length, given);
        }
    }
    char *sentence =
        names.data ? xformat("gpufind sets %s itself, so the value from -e is not used", names.data)
                   : NULL;
    buffer_clear(&names);
    return sentence;
}

struct assignment assignment_of_lease(struct allocation *lease)
{
    struct assignment assignment = {.host = xstrdup(lease->parts[0].host), .lease = *lease};
    strings_extend(&assignment.variables, &lease->parts[0].variables);
    *lease = (struct allocation){0};
    return assignment;
}

char *assignment_describe(const struct assignment *assignment)
{
    struct buffer text = {0};
    for (size_t i = 0; i < assignment->lease.count; i++)
        buffer_item(&text, " + ", "%s %s", assignment->lease.parts[i].host,
                    assignment->lease.parts[i].indices);
    return text.data ? text.data : xstrdup(assignment->host);
}

void assignment_free(struct assignment *assignment)
{
    free(assignment->host);
    allocation_free(&assignment->lease);
    strings_free(&assignment->all_hosts);
    strings_free(&assignment->options);
    strings_free(&assignment->variables);
    *assignment = (struct assignment){0};
}

char *job_log_path(const char *name, const char *suffix)
{
    const char *slash = strrchr(name, '/');
    char *safe = xstrndup(slash ? slash + 1 : name, 60);
    for (char *at = safe; *(at += strspn(at, TEXT_ALPHANUMERIC "._-"));)
        *at = '_';
    char *path = xformat(JOB_LOGS "/%s-%s.log", safe, suffix);
    free(safe);
    return path;
}

void job_free(struct job *job)
{
    free(job->command);
    free(job->id);
    free(job->log);
    free(job->batch_line);
    *job = (struct job){0};
}
