#include "gpufind/claim/update.h"

#include <math.h>

#include "gpufind/base/text.h"
#include "gpufind/claim/change.h"
#include "gpufind/fleet/claim_rules.h"
#include "gpufind/source/claims/claims.h"

static bool check_found(const struct found_claim *part, struct error *error)
{
    const struct claim *claim = part->claim;
    if (!claim_is_mine(claim, part->host))
        return error_set(error, "claim %s belongs to %s; ask them, or wait until it ends",
                         claim->id, claim->user);
    if (claim->kind == CLAIM_FOR_JOB)
        return error_set(error,
                         "%s is a job's lease, and ends with it; stop the job (batch --cancel, or "
                         "kill the pid that gpufind list --long %s shows)",
                         claim->id, part->host->name);
    return true;
}

bool claim_find(const struct snapshot *snapshot, const char *id, struct found_claim **parts,
                size_t *count, struct error *error)
{
    *parts = NULL;
    *count = 0;
    error_set(error, "there is no claim '%s' on the hosts that were read; see gpufind claims",
              text_or(id, ""));
    for (size_t i = 0; i < snapshot->count; i++) {
        for (size_t j = 0; j < snapshot->hosts[i]->claim_count; j++) {
            struct found_claim part = {snapshot->hosts[i], &snapshot->hosts[i]->claims[j]};
            if ((!id || text_equal(part.claim->id, id)) && !part.claim->tentative &&
                check_found(&part, error))
                *APPEND(*parts, *count) = part;
        }
    }
    return *count > 0 || !id;
}

bool claim_release(struct poller *poller, const char *id, struct strings *released,
                   struct error *error)
{
    struct found_claim *parts = NULL;
    size_t count = 0;
    struct changes changes = {0};
    if (!claim_find(poller_snapshot(poller), id, &parts, &count, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        const char *host = parts[i].host->name;
        char *indices = strings_join(&parts[i].claim->indices, ",");
        strings_adopt(released, xformat("%s %s %s", parts[i].claim->id, host, indices));
        changes_add(&changes, host,
                    claims_change_script(changes_folder(poller, host), "drop_claims",
                                         parts[i].claim->file, NULL));
        free(indices);
    }
    free(parts);
    return changes_run(&changes, poller, error);
}

struct extension {
    struct strings hosts, files, longer_files;
};

static bool stands_in_way(const struct claim *other, const struct claim *longer,
                          const struct host *host)
{
    bool own = claim_is_mine(other, host) &&
               (text_equal(other->id, longer->id) || other->kind == CLAIM_FOR_JOB);
    for (size_t i = 0;
         !own && claim_overlaps(other, longer->start, longer->end) && i < longer->uuids.count; i++)
        if (strings_contain(&other->uuids, longer->uuids.items[i]))
            return true;
    return false;
}

static bool check_extension(const struct snapshot *snapshot, const struct host *host,
                            const char *file, double *end, struct error *error)
{
    const struct claim *longer = claim_by_file(host, file);
    if (!longer)
        return error_set(error, "%s did not record a claim that long; ask for less time",
                         host->name);
    for (size_t i = 0; i < host->claim_count; i++)
        if (stands_in_way(&host->claims[i], longer, host))
            return error_set(error, "%s has booked it next on %s (claim %s); ask for less time",
                             host->claims[i].user, host->name, host->claims[i].id);
    *end = longer->end;
    return claim_rules_allow(host,
                             claim_rules_devices_held(snapshot, longer->user,
                                                      fmax(longer->start, host->judged),
                                                      longer->end),
                             0, round(longer->end - longer->start), error);
}

enum stage { HOLD, CONFIRM, WITHDRAW };

static bool run_stage(struct poller *poller, const struct extension *extension, enum stage stage,
                      double seconds, struct error *error)
{
    struct changes changes = {0};
    for (size_t i = 0; i < extension->hosts.count; i++) {
        const char *host = extension->hosts.items[i];
        const char *folder = changes_folder(poller, host);
        const char *file = extension->files.items[i];
        const char *longer = extension->longer_files.items[i];
        if (stage == HOLD)
            changes_add(&changes, host,
                        claims_change_script(folder, "hold_extension", file, longer,
                                             units_number(lround(ceil(seconds)), "").text, NULL));
        else if (stage == CONFIRM)
            changes_add(&changes, host,
                        claims_change_script(folder, "confirm_claim", longer, file, NULL));
        else
            changes_add(&changes, host, claims_change_script(folder, "drop_claims", longer, NULL));
    }
    return changes_run(&changes, poller, error);
}

bool claim_extend(struct poller *poller, const char *id, double seconds, double *end,
                  struct error *error)
{
    struct found_claim *parts = NULL;
    size_t count = 0;
    if (!claim_find(poller_snapshot(poller), id, &parts, &count, error))
        return false;
    struct extension extension = {0};
    for (size_t i = 0; i < count; i++) {
        strings_add(&extension.hosts, parts[i].host->name);
        strings_add(&extension.files, parts[i].claim->file);
        strings_adopt(&extension.longer_files, xformat("%s-%s.claim", id, text_random().text));
    }
    free(parts);
    bool extended = run_stage(poller, &extension, HOLD, seconds, error);
    const struct snapshot *snapshot = poller_snapshot(poller);
    for (size_t i = 0; extended && i < count; i++)
        extended = check_extension(snapshot, snapshot_find(snapshot, extension.hosts.items[i]),
                                   extension.longer_files.items[i], end, error);
    extended = extended && run_stage(poller, &extension, CONFIRM, seconds, error);
    if (!extended)
        run_stage(poller, &extension, WITHDRAW, seconds, &(struct error){0});
    strings_free(&extension.hosts);
    strings_free(&extension.files);
    strings_free(&extension.longer_files);
    return extended;
}
