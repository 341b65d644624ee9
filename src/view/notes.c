#include "gpufind/view/notes.h"

#include "gpufind/base/buffer.h"
#include "gpufind/base/text.h"
#include "gpufind/view/cells.h"

const char *notes_shortage(const struct host *host)
{
    if (!host_was_read(host) || host->same_as)
        return NULL;
    bool overloaded = resources_overloaded(&host->machine.resources);
    if (resources_out_of_memory(&host->machine.resources))
        return overloaded ? "out of memory and overloaded" : "out of memory";
    return overloaded ? "overloaded" : NULL;
}

bool notes_any_shortage(const struct snapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->count; i++)
        if (notes_shortage(snapshot->hosts[i]))
            return true;
    return false;
}

static void add_shortage(const struct host *host, int width, struct page *page)
{
    const struct resources *resources = &host->machine.resources;
    struct buffer figures = {0};
    if (resources_out_of_memory(resources))
        buffer_item(&figures, ", ", "%s", cell_ram_text(resources).text);
    if (resources_overloaded(resources))
        buffer_item(&figures, ", ", "%s", cell_load_text(resources).text);
    char *text = xformat("! %s is %s: %s", host->name, notes_shortage(host), figures.data);
    page_add_line(page);
    page_wrap(page, STYLE_NOTICE, text, 2, width);
    free(text);
    buffer_clear(&figures);
}

void notes_render(const struct snapshot *snapshot, int width, struct page *page)
{
    for (size_t i = 0; i < snapshot->count; i++) {
        const struct host *host = snapshot->hosts[i];
        for (size_t j = 0; j < host->warnings.count; j++) {
            line_add(page_add_line(page), STYLE_NOTICE, "%s%s: ", host->name,
                     host->status == HOST_DEGRADED ? " is degraded" : "");
            page_wrap(page, STYLE_NOTICE, host->warnings.items[j], 2, width);
        }
        if (notes_shortage(host))
            add_shortage(host, width, page);
    }
}
