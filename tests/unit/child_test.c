#include <fcntl.h>

#include "gpufind/transport/child.h"

#include "support.h"

/* On macOS only the descriptor's own flag keeps a send from blocking. */
static void input_of_a_child_is_non_blocking(void **state)
{
    (void)state;
    struct attempt attempt;
    struct strings command = {0};
    struct child child;
    attempt_begin(&attempt, 10, -1);
    strings_add(&command, "cat");
    assert_true(child_start(&child, &command, &attempt));
    assert_true(fcntl(child.fd, F_GETFL) & O_NONBLOCK);
    child_stop(&child);
    child_stop_all();
    strings_free(&command);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(input_of_a_child_is_non_blocking)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
