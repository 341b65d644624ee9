#include "gpufind/source/slurm/site.h"

#include <string.h>

#include "gpufind/base/buffer.h"
#include "gpufind/base/text.h"
#include "gpufind/base/units.h"

/* Turns each "Key    = value" into "Key=value", the form of every other answer. */
static char *compact_config(const char *config)
{
    struct buffer compact = {0};
    struct strings lines = {0};
    strings_split(&lines, config, "\r\n");
    for (size_t i = 0; i < lines.count; i++) {
        const char *line = lines.items[i];
        const char *value = strstr(line, "= ");
        if (value)
            buffer_format(&compact, "%.*s=%s\n", (int)strcspn(line, " ="), line, value + 2);
    }
    strings_free(&lines);
    return buffer_detach(&compact);
}

/* Whether the value of `key`, which has the form "name(uid)", is `login`. */
static bool names_user(struct slice record, const char *key, const char *login)
{
    char *user = slurm_value(record, key);
    if (user)
        user[strcspn(user, "(")] = '\0';
    bool named = text_equal(user, login);
    free(user);
    return named;
}

struct site slurm_site_read(const struct sections *output, const char *config, const char *login)
{
    struct site site = {.config = compact_config(config), .login = login};
    strings_split(&site.groups, sections_find(output, "groups"), ",\n");
    strings_split(&site.login_names, sections_find(output, "names"), " \t\n");
    site.is_operator =
        text_equal(login, "root") || names_user(slice_of(site.config), "SlurmUser=", login);
    struct slice rest = slice_of(sections_find(output, "user"));
    for (struct slice record; (record = slice_next_record(&rest, "UserName=")).start;) {
        if (!names_user(record, "UserName=", login))
            continue;
        alloc_replace(&site.account, slurm_value(record, "DefAccount="));
        site.is_operator = site.is_operator || slice_find(record, "AdminLevel=Operator") ||
                           slice_find(record, "AdminLevel=Administrator");
    }
    return site;
}

void slurm_site_free(struct site *site)
{
    free(site->config);
    free(site->account);
    strings_free(&site->groups);
    strings_free(&site->login_names);
}

bool slurm_site_lists_my_group(const struct site *site, struct slice record, const char *key)
{
    for (size_t i = 0; i < site->groups.count; i++)
        if (slurm_list_has(record, key, site->groups.items[i]))
            return true;
    return false;
}

bool slurm_site_hides_jobs(const struct site *site)
{
    return !site->is_operator && slurm_list_has(slice_of(site->config), "PrivateData=", "jobs");
}

long slurm_site_max_array_tasks(const struct site *site)
{
    static const char option[] = "max_array_tasks=";
    long size = slurm_number(slice_of(site->config), "MaxArraySize=");
    const char *found = strcasestr(site->config, option);
    long tasks = found ? units_leading_number(found + strlen(option)) : UNKNOWN;
    return tasks > 0 ? MIN(size, tasks) : size;
}
