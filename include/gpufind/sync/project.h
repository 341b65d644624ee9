/* The files that --sync sends: git's work tree without what git ignores, or else a folder. */
#ifndef GPUFIND_SYNC_PROJECT_H
#define GPUFIND_SYNC_PROJECT_H

#include "gpufind/base/units.h"
#include "gpufind/sync/manifest.h"

/* Where fetch puts its folders. Like the logs' folder, it is never sent. */
#define PROJECT_RESULTS "gpufind-results"

enum { PROJECT_MAX_MIB = 500, PROJECT_MAX_FILES = 200000 };

struct project {
    char *root;
    char *source;    /* where the files are read from: `root`, or the copy of project_freeze */
    char *subfolder; /* in which the job runs: "" or "/a/b" */
    bool in_git;
    struct manifest manifest;
    long files, bytes;
};

/*
 * Lists the project that the current folder is in, for jobs that run in `folder`. Fails if it is
 * larger than `max_mib`. Call project_free either way.
 */
bool project_read(struct project *project, const char *folder, long max_mib, struct error *error);
/* Copies the files aside until gpufind ends, so that later edits are not sent. */
bool project_freeze(struct project *project, struct error *error);
void project_free(struct project *project);

/* "3 files (12K)" */
struct label project_amount(long files, long bytes);

#endif
