#include "gpufind/job/stored/homes.h"

#include <stdio.h>
#include <string.h>

#include "gpufind/base/regex.h"
#include "gpufind/job/stored/tasks.h"

void homes_open(struct homes *homes, const struct remote *remote, const char *name,
                const struct strings *hosts)
{
    /* A waiter takes the submissions in the order of their folders. */
    *homes =
        (struct homes){.remote = remote, .folder = xformat("%.0f.%s", remote->wall() * 1000, name)};
    snprintf(homes->id.text, sizeof homes->id.text, "%s", strrchr(homes->folder, '.') + 1);
    for (size_t i = 0; i < hosts->count; i++) {
        struct task *task = changes_add(&homes->tasks, hosts->items[i]);
        stored_begin_call(task, remote, hosts->items[i], "open_submission");
        strings_add_each(&task->call, homes->folder, text_random().text, NULL);
        remote_send(remote, hosts->items[i], task);
    }
}

static struct home *home_with(struct homes *homes, char *token)
{
    for (size_t i = 0; i < homes->count; i++) {
        if (text_equal(homes->items[i].token, token)) {
            free(token);
            return &homes->items[i];
        }
    }
    struct home *home = APPEND(homes->items, homes->count);
    home->token = token;
    return home;
}

static void read_answer(struct homes *homes, const struct change *change)
{
    static struct pattern form = {.source = "(?m)^home ([0-9a-f]+) ([!-~]+) ([1-9]\\d{11,12})$"};
    const char *answer = text_or(sections_find(&change->task.output, "opened"), "");
    struct match match;
    if (!change->task.ran || !pattern_match(&form, answer, &match)) {
        stored_explain_failure(change, "opened", &homes->error);
        return;
    }
    struct home *home = home_with(homes, match_text(&match, 1));
    *APPEND(home->hosts, home->count) = (struct home_host){
        xstrdup(change->host), match_text(&match, 2), strtoll(match.start[3], NULL, 10)};
}

bool homes_step(struct homes *homes)
{
    if (!changes_done(&homes->tasks))
        return false;
    for (size_t i = 0; i < homes->tasks.count; i++)
        read_answer(homes, homes->tasks.items[i]);
    changes_clear(&homes->tasks, homes->remote);
    return true;
}

const char *homes_contact(const struct homes *homes, const struct home *home)
{
    for (size_t i = 0; i < home->count; i++)
        if (host_was_read(snapshot_find(remote_snapshot(homes->remote), home->hosts[i].name)))
            return home->hosts[i].name;
    return home->hosts[0].name;
}

void homes_free(struct homes *homes)
{
    changes_clear(&homes->tasks, homes->remote);
    for (size_t i = 0; i < homes->count; i++) {
        struct home *home = &homes->items[i];
        for (size_t j = 0; j < home->count; j++) {
            free(home->hosts[j].name);
            free(home->hosts[j].identity);
        }
        free(home->hosts);
        free(home->token);
    }
    free(homes->items);
    free(homes->folder);
    *homes = (struct homes){0};
}
