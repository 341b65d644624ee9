/* A batch's file: a shell command a line, which may begin with its own request and "--". */
#ifndef GPUFIND_BATCH_JOBFILE_H
#define GPUFIND_BATCH_JOBFILE_H

#include "gpufind/fleet/request.h"

enum { JOBFILE_MAX_BYTES = 16 << 20, JOBFILE_MAX_JOBS = 100000 };

struct job_line {
    long number;
    char *key; /* from the line's text and its occurrence, so that edits to other lines keep it */
    char *command;
    struct request request;
    bool owns_model; /* the line has its own --model, so the request's pattern is the line's to free
                      */
};

struct jobfile {
    struct job_line *lines;
    size_t count;
};

/* A line's request changes only what it names in `usual`. An error begins with "path:line:". */
bool jobfile_parse(struct jobfile *file, const char *path, const char *bytes, size_t length,
                   const struct request *usual, struct error *error);
void jobfile_free(struct jobfile *file);

#endif
