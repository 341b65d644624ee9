#include "gpufind/jobs/journal.h"

#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct journal journal = {0};
    size_t whole = 0;
    journal_parse(&journal, (const char *)data, size, &whole, &(struct error){0});
    assert(whole <= size);
    for (size_t i = 0; i < journal.count; i++)
        assert(journal_find(&journal, journal.tries[i].key) == &journal.tries[i]);
    journal_close(&journal);
    return 0;
}
