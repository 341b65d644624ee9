#include "gpufind/poll/errand.h"

void errand_clear(struct errand *errand)
{
    free(errand->script);
    sections_free(&errand->output);
    *errand = (struct errand){0};
}
