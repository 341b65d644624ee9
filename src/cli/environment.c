#include "gpufind/cli/environment.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "gpufind/base/destination.h"
#include "gpufind/base/hint.h"
#include "gpufind/base/text.h"
#include "gpufind/cli/output.h"
#include "gpufind/source/sources.h"

static const struct option_spec specs[] = {
    {"env", 0, NULL, OPTION_FLAG, 0, "print export lines for eval"},
};

const struct option_group environment_group = {OPTION_SPECS(specs)};

static bool is_this_machine(const struct host *host)
{
    return host->via == VIA_LOCAL || destination_is_own_name(host->name);
}

static void print_export(const char *variable)
{
    int length = (int)strcspn(variable, "=");
    if (!variable[length]) {
        output_line("unset %s", variable);
        return;
    }
    struct buffer value = {0};
    buffer_add_always_quoted(&value, variable + length + 1);
    output_line("export %.*s=%s", length, variable, value.data);
    buffer_clear(&value);
}

/* UUIDs unless indices are asked for, since on another host an index would name a wrong GPU. */
static enum device_ids form_for(const struct session *session, const struct host *host)
{
    const struct config *config = &session->config;
    struct settings given = {0};
    settings_apply(&given, &session->options->selection.overrides);
    enum device_ids form = given.device_ids;
    settings_free(&given);
    for (size_t i = 0; form == DEVICE_IDS_UNSET && i < config->target_count; i++)
        if (text_equal(config->targets[i].name, host->name))
            form = config->targets[i].group->settings.device_ids;
    return form == DEVICE_IDS_UNSET ? DEVICE_IDS_UUID : form;
}

void environment_print(const struct session *session, const struct place *place,
                       const char *claim_id)
{
    struct strings variables = {0};
    sources_add_variables(place, form_for(session, place->host), &variables);
    if (claim_id)
        strings_adopt(&variables, xformat("GPUFIND_CLAIM=%s", claim_id));
    for (size_t i = 0; i < variables.count; i++)
        print_export(variables.items[i]);
    strings_free(&variables);
    if (isatty(STDERR_FILENO) && !is_this_machine(place->host))
        output_note("these GPUs are on %s, not here; to run there: gpufind run%s%s%s -- COMMAND",
                    place->host->name, hint_options(HINT_HOSTS), claim_id ? " --claim " : "",
                    text_or(claim_id, ""));
}

void environment_print_failure(void)
{
    puts("false");
}
