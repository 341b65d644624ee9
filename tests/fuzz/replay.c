/* Runs a fuzz target on the given files without libFuzzer, so make test can replay findings. */
#include "gpufind/base/file.h"

#include "fuzz.h"

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        struct buffer input = {0};
        if (!file_read(argv[i], 1 << 20, &input, &(struct error){0}))
            return EXIT_FAILURE;
        LLVMFuzzerTestOneInput((const uint8_t *)buffer_text(&input), input.length);
        buffer_clear(&input);
    }
    printf("%s: %d inputs replayed\n", argv[0], argc - 1);
    return argc > 1 ? EXIT_SUCCESS : EXIT_FAILURE;
}
