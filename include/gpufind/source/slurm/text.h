/* Parsing of scontrol's Key=value output, in both its one-line and its multi-line form. */
#ifndef GPUFIND_SOURCE_SLURM_TEXT_H
#define GPUFIND_SOURCE_SLURM_TEXT_H

#include "gpufind/base/strings.h"

/* A part of a longer string, not NUL-terminated. */
struct slice {
    const char *start; /* NULL if there is no such part */
    const char *end;
};

struct slice slice_of(const char *text);
/* Find the first or last `word` that starts the slice or follows a blank; NULL if there is none. */
const char *slice_find(struct slice slice, const char *word);
const char *slice_find_last(struct slice slice, const char *word);
/* Cuts the next record off `rest`. Each line that starts with `key` begins a record. */
struct slice slice_next_record(struct slice *rest, const char *key);

/* The first value of `key`, such as "State=", sanitised. NULL if it is missing, N/A or (null). */
char *slurm_value(struct slice record, const char *key);
long slurm_number(struct slice record, const char *key);
/* Like slurm_value, but neither shortened nor sanitised, because lists of nodes can be long. */
char *slurm_long_value(struct slice record, const char *key);
/* Whether the comma-separated value of `key` has the item. False for a NULL item. */
bool slurm_list_has(struct slice record, const char *key, const char *item);
/* The names in the value of `key`, which is a host list such as "n[1-4],m1". */
struct strings slurm_hosts(struct slice record, const char *key);
/* Splits `list` at the commas that are outside parentheses, and adds the pieces to `items`. */
void slurm_split(const char *list, struct strings *items);
/* Counts the numbers in a list such as "0-3,7" or "1-9:2". */
long slurm_count_numbers(const char *list);
/* The amount of `name` in a list such as "cpu=4,mem=80G", memory in MiB; or UNKNOWN. */
long slurm_tres(const char *list, const char *name);
/* The GPUs in a TRES list: gres/gpu, or else the sum of each gres/gpu:TYPE; or UNKNOWN. */
long slurm_tres_gpus(const char *list);

#endif
