/* The Key=value text of scontrol, in its one-line and its multi-line form alike. */
#ifndef GPUFIND_SOURCE_SLURM_TEXT_H
#define GPUFIND_SOURCE_SLURM_TEXT_H

#include "gpufind/base/strings.h"

/* A stretch of a longer text. */
struct slice {
    const char *start; /* NULL for none */
    const char *end;
};

struct slice slice_of(const char *text);
/* Where `word` first or last stands after a blank or at the start; NULL where it does not. */
const char *slice_find(struct slice slice, const char *word);
const char *slice_find_last(struct slice slice, const char *word);
/* Cuts the next record off `rest`: from one line that starts with `key` to the next. */
struct slice slice_next_record(struct slice *rest, const char *key);

/* The first value of `key`, such as "State=", as sanitised text. NULL for none, N/A and (null). */
char *slurm_value(struct slice record, const char *key);
long slurm_number(struct slice record, const char *key);
/* As slurm_value, of any length and not sanitised: for lists of nodes. */
char *slurm_long_value(struct slice record, const char *key);
/* Adds the items of a list, whose commas count only outside parentheses. */
void slurm_split(const char *list, struct strings *items);
/* How many numbers "0-3,7" or "1-9:2" names. */
long slurm_count_numbers(const char *list);
/* The amount of `name` in a list such as "cpu=4,mem=80G", memory in MiB; or UNKNOWN. */
long slurm_tres(const char *list, const char *name);
/* Its GPUs: the untyped count, else the sum of the typed ones; or UNKNOWN. */
long slurm_tres_gpus(const char *list);

#endif
