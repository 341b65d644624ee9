#include "gpufind/batch/journal.h"

#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct journal journal = {0};
    size_t whole = 0;
    journal_parse(&journal, (const char *)data, size, &whole, &(struct error){0});
    assert(whole <= size);
    for (size_t i = 0; i < journal.count; i++)
        assert(journal_find(&journal, journal.attempts[i].key) == &journal.attempts[i]);
    journal_close(&journal);
    return 0;
}
