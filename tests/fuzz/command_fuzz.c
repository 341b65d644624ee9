/* A user's command, as the checks of its shell syntax and of its choice of GPUs read it. */
#include "gpufind/batch/shell_line.h"
#include "gpufind/job/device_check.h"
#include "gpufind/view/differences.h"

#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = xstrndup((const char *)data, size);
    struct error error = {0};
    assert(device_check_text(text, &error) || *error.text);
    struct strings lines = fuzz_lines(data, size);
    for (size_t i = 0; i < lines.count; i++) {
        if (strchr(lines.items[i], '='))
            device_check_variable(lines.items[i], &error);
        free(shell_line_normalize(lines.items[i]));
        free(shell_line_command(lines.items[i], &error));
    }
    free(differences_reduce(&lines));
    strings_free(&lines);
    free(text);
    return 0;
}
