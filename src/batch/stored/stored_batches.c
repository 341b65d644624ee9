#include "gpufind/batch/stored/stored_batches.h"

#include <string.h>

#include "gpufind/base/json_input.h"
#include "gpufind/base/regex.h"
#include "gpufind/base/text.h"
#include "gpufind/base/utf8.h"
#include "gpufind/job/stored/tasks.h"

extern const char embedded_stored_batch_sh[];

void stored_batches_add_functions(struct task *task)
{
    buffer_add(&task->functions, embedded_stored_batch_sh);
}

void stored_batches_ask(struct changes *tasks, const struct remote *remote,
                        const struct strings *hosts)
{
    for (size_t i = 0; i < hosts->count; i++) {
        struct task *task = changes_add(tasks, hosts->items[i]);
        stored_begin_call(task, remote, hosts->items[i], "show_stored_batches");
        stored_batches_add_functions(task);
        remote_send(remote, hosts->items[i], task);
    }
}

static void read_line(struct stored_batches *found, const char *line, const char *host)
{
    static struct pattern form = {.source = "^([0-9a-f]{8}) (\\d{1,9}) (?:(yes)|no)\t(.+)"};
    size_t at = 0;
    while (at < found->count && !text_starts(line, found->items[at].id))
        at++;
    if (at < found->count && text_starts(line + strlen(found->items[at].id), " !")) {
        char *refusal = utf8_clean(strchr(line, '!') + 1);
        strings_add_once(&found->items[at].refusals, refusal);
        free(refusal);
    }
    struct match match;
    if (!pattern_match(&form, line, &match))
        return;
    if (at == found->count) {
        struct stored_batch *stored = APPEND(found->items, found->count);
        *stored =
            (struct stored_batch){.id = match_text(&match, 1), .waiting = match_number(&match, 2)};
        json_t *json = json_input_parse(match.start[4], match.length[4], NULL);
        record_read_leniently(&job_description_schema, json, &stored->description);
        json_decref(json);
    }
    strings_add(&found->items[at].hosts, host);
    if (match.start[3])
        strings_add(&found->items[at].serving, host);
}

struct stored_batches stored_batches_collect(const struct changes *tasks)
{
    struct stored_batches found = {0};
    for (size_t i = 0; i < tasks->count; i++) {
        const struct task *task = &tasks->items[i]->task;
        struct strings lines = {0};
        strings_split(&lines, task->done ? sections_find(&task->output, "batches") : NULL, "\r\n");
        for (size_t j = 0; j < lines.count; j++)
            read_line(&found, lines.items[j], tasks->items[i]->host);
        strings_free(&lines);
    }
    return found;
}

void stored_batches_free(struct stored_batches *found)
{
    for (size_t i = 0; i < found->count; i++) {
        struct stored_batch *item = &found->items[i];
        free(item->id);
        record_clear(&job_description_schema, &item->description);
        strings_free(&item->hosts);
        strings_free(&item->serving);
        strings_free(&item->refusals);
    }
    free(found->items);
    *found = (struct stored_batches){0};
}
