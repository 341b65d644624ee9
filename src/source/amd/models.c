#include "gpufind/source/amd/models.h"

#include "gpufind/base/buffer.h"
#include "gpufind/base/text.h"

enum { DEVICE_MI300A = 0x74a0 };

static const struct {
    long device_id;
    const char *name;
} instincts[] = {
    {0x738c, "MI100"},         {0x7408, "MI250X"}, {0x740c, "MI250X/MI250"}, {0x740f, "MI210"},
    {DEVICE_MI300A, "MI300A"}, {0x74a1, "MI300X"}, {0x74b5, "MI300X"},       {0x74a2, "MI308X"},
    {0x74a5, "MI325X"},        {0x75a0, "MI350X"}, {0x75a3, "MI355X"},
};

/* A Radeon has no product name, and several models share each device id. */
static struct label name_from_ids(const struct amd_node *card)
{
    for (size_t i = 0; i < COUNT_OF(instincts); i++)
        if (instincts[i].device_id == card->device_id)
            return units_label("Instinct %s", instincts[i].name);
    long gfx = card->gfx_version;
    return gfx > 0 ? units_label("gfx%ld%lx%lx", gfx / 10000, (unsigned long)gfx / 100 % 100,
                                 (unsigned long)gfx % 100)
                   : units_label("GPU");
}

char *amd_model_name(const struct amd_node *card)
{
    struct label model = *card->product_name.text ? card->product_name : name_from_ids(card);
    struct buffer name = {0};
    buffer_format(&name, "%s%s", text_starts(model.text, "AMD") ? "" : "AMD ", model.text);
    if (*card->partition_mode.text && !text_equal(card->partition_mode.text, "SPX"))
        buffer_format(&name, " %s", card->partition_mode.text);
    return buffer_detach(&name);
}

bool amd_model_hides_memory_use(const struct amd_node *node)
{
    return node->device_id == DEVICE_MI300A;
}
