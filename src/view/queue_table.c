#include "gpufind/view/queue_table.h"

#include <math.h>

#include "gpufind/base/buffer.h"
#include "gpufind/base/hint.h"
#include "gpufind/base/text.h"
#include "gpufind/fleet/waiting.h"
#include "gpufind/view/grid.h"
#include "gpufind/view/host_list.h"

/* A pipe has no width, and one ticket's text must not stretch everyone's row. */
enum { MAX_REQUEST_WIDTH = 80, MAX_NAMED_USERS = 3 };

enum { PLACE, USER, HOLDS, WANTS, WAITED, REQUEST, HOSTS, NOTE };

static const struct column columns[] = {
    [PLACE] = {"PLACE", .right = true},
    [USER] = {"USER"},
    [HOLDS] = {"HOLDS", .right = true, .droppable = 2},
    [WANTS] = {"WANTS", .right = true},
    [WAITED] = {"WAITED", .right = true},
    [REQUEST] = {"REQUEST", .min_width = 18, .droppable = 1},
    [HOSTS] = {"HOSTS", .min_width = 12},
    [NOTE] = {"NOTE", .min_width = 8, .droppable = 3},
};

/* "batch (41 jobs): 1 GPU, for 20m" */
static void describe(struct line *cell, const struct ticket *ticket)
{
    struct line text = {0};
    line_add(&text, STYLE_PLAIN, "%s", text_or(ticket->command, "?"));
    if (ticket->jobs > 1)
        line_add(&text, STYLE_PLAIN, " (%ld jobs)", ticket->jobs);
    if (ticket->request)
        line_add(&text, STYLE_PLAIN, ": %s", ticket->request);
    if (ticket->seconds > 0)
        line_add(&text, STYLE_PLAIN, ", for %s", units_time((double)ticket->seconds).text);
    line_append(cell, &text, MAX_REQUEST_WIDTH);
    line_free(&text);
}

static void add_request(struct grid *grid, const struct waiting_request *request, double now)
{
    const struct ticket *ticket = request->ticket;
    struct line *cells = grid_add_row(grid);
    line_add(&cells[PLACE], STYLE_PLAIN, "%ld", ticket->place);
    line_add(&cells[USER], request->mine ? STYLE_MINE : STYLE_PLAIN, "%s", ticket->user);
    line_add(&cells[HOLDS], STYLE_PLAIN, "%ld", request->held);
    line_add(&cells[WANTS], STYLE_PLAIN, "%ld", ticket->gpus * ticket->nodes);
    line_add(&cells[WAITED], STYLE_PLAIN, "%s",
             units_time(floor(fmax(now - ticket->since, 0))).text);
    describe(&cells[REQUEST], ticket);
    char *hosts = host_list_compress(&request->hosts);
    line_add(&cells[HOSTS], STYLE_PLAIN, "%s", hosts);
    free(hosts);
    line_add(&cells[NOTE], STYLE_PLAIN, "%s", text_or(ticket->note, ""));
    if (request->kept.count == 0)
        return;
    char *kept = strings_join(&request->kept, " ");
    grid_add_row(grid);
    line_add(grid_span(grid, USER), STYLE_NOTICE, "kept for it: %s", kept);
    free(kept);
}

void queue_table_render(const struct snapshot *snapshot, int width, struct page *page)
{
    struct waiting waiting = waiting_collect(snapshot);
    struct grid grid = GRID(columns);
    grid.wraps = true;
    for (size_t i = 0; i < waiting.count; i++)
        add_request(&grid, &waiting.requests[i], snapshot->time);
    grid_finish_below(&grid, width, page);
    waiting_free(&waiting);
}

void queue_table_render_summary(const struct snapshot *snapshot, int width, struct page *page)
{
    struct waiting waiting = waiting_collect(snapshot);
    struct strings users = {0};
    for (size_t i = 0; i < waiting.count && users.count <= MAX_NAMED_USERS; i++)
        strings_add_once(&users, waiting.requests[i].ticket->user);
    struct buffer names = {0};
    for (size_t i = 0; i < users.count; i++)
        buffer_item(&names, ", ", "%s", i < MAX_NAMED_USERS ? users.items[i] : "and others");
    if (waiting.count > 0) {
        char *text = xformat("%zu in line: %s (gpufind queue%s)", waiting.count, names.data,
                             hint_options(HINT_READING));
        page_add_line(page);
        page_wrap(page, STYLE_NOTICE, text, 2, width);
        free(text);
    }
    buffer_clear(&names);
    strings_free(&users);
    waiting_free(&waiting);
}
