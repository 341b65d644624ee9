#include "gpufind/source/slurm/configured.h"

#include <string.h>
#include <strings.h>

#include "gpufind/base/buffer.h"
#include "gpufind/base/range.h"
#include "gpufind/base/text.h"
#include "gpufind/fleet/cluster.h"

enum { MAX_NODES = 100000, MAX_TEXT = 64 << 20 };

/* Keys in slurm.conf have any case. NULL if `words` lacks the key. */
static const char *find_value(const struct strings *words, const char *key)
{
    const char *value = NULL;
    for (size_t i = 0; i < words->count; i++)
        if (strncasecmp(words->items[i], key, strlen(key)) == 0)
            value = words->items[i] + strlen(key);
    return value;
}

static void add_records(struct buffer *text, const struct strings *words, const char *partitions)
{
    struct strings names = {0};
    struct error unused;
    range_expand(text_or(find_value(words, "NodeName="), ""), MAX_NODES, &names, &unused);
    const char *features = text_or(find_value(words, "Features="), find_value(words, "Feature="));
    for (size_t i = 0; i < names.count && text->length < MAX_TEXT; i++)
        buffer_format(
            text,
            "NodeName=%s State=N/A CPUTot=%s RealMemory=%s Gres=%s Features=%s Partitions=%s\n",
            names.items[i], text_or(find_value(words, "CPUs="), ""),
            text_or(find_value(words, "RealMemory="), ""), text_or(find_value(words, "Gres="), ""),
            text_or(features, ""), partitions);
    strings_free(&names);
}

char *slurm_configured_nodes(const char *lines, const struct strings *partitions)
{
    struct buffer text = {0};
    struct strings defaults = {0};
    struct strings list = {0};
    char *joined = strings_join(partitions, ",");
    strings_split(&list, lines, "\r\n");
    for (size_t i = 0; i < list.count; i++) {
        struct strings words = {0};
        strings_extend(&words, &defaults);
        char *line = list.items[i];
        for (char *quote; (quote = strchr(line, '"'));)
            memmove(quote, quote + 1, strlen(quote));
        strings_split(&words, line, " \t");
        if (strcasecmp(text_or(find_value(&words, "NodeName="), "DEFAULT"), "DEFAULT") == 0)
            strings_split(&defaults, line, " \t");
        else
            add_records(&text, &words, text_or(joined, PARTITION_DEFAULT));
        strings_free(&words);
    }
    strings_free(&list);
    strings_free(&defaults);
    free(joined);
    return buffer_detach(&text);
}
