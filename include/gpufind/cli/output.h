/* Results go to stdout; progress, hints and errors go to stderr. */
#ifndef GPUFIND_CLI_OUTPUT_H
#define GPUFIND_CLI_OUTPUT_H

#include "gpufind/cli/option_groups.h"
#include "gpufind/view/page.h"

void output_setup(const struct general_options *options);
bool output_is_quiet(void);
bool output_is_verbose(void);
bool output_wants_colour(void);
/* The terminal's, or $COLUMNS, or PAGE_UNLIMITED. */
int output_width(void);

/* Results. These print nothing under -q, and release what they are given. */
void output_page(struct page *page);
void output_json(json_t *document);
void output_text(char *text);
void output_line(const char *format, ...) PRINTF_LIKE(1);

/* Silent under -q. */
void output_note(const char *format, ...) PRINTF_LIKE(1);
/* Returns `status`, so that `return output_fail(...)` reports and fails in one step. */
int output_fail(int status, const char *format, ...) PRINTF_LIKE(2);
/* One line on a terminal that the next output replaces. */
void output_progress(const char *format, ...) PRINTF_LIKE(1);
void output_progress_end(void);
/* Turns a failure to write the results into a failing status. */
int output_finish(int status);

#endif
