/* The wrapper of an attached job on one host, and the ssh that leads to it if it needs its own. */
#ifndef GPUFIND_JOB_ATTACH_ATTACHMENT_H
#define GPUFIND_JOB_ATTACH_ATTACHMENT_H

#include "gpufind/job/ranks/ranks.h"
#include "gpufind/session/session.h"
#include "gpufind/transport/child.h"

enum { ATTACHMENT_START_SECONDS = 60 }; /* within which the wrapper has to greet */

struct relay_result {
    bool started;
    int status; /* the job's, or that of the signal that came first; -1 after a failure to start */
    /* The reason for that failure, or a warning that a signal could not be passed on; or empty. */
    struct error error;
};

struct attachment {
    struct session *session;
    const struct launch *launch;
    const char *host, *id;
    bool direct;      /* a local job writes to the user's terminal itself, and does not greet */
    bool greeted;     /* the wrapper has sent its first word, after which the output is the job's */
    bool finished;    /* it has sent its last, so its exit status is the job's */
    const char *path; /* of the staged wrapper, as a word for sh */
    struct child ssh;
    int fd; /* ssh's standard output */
    struct buffer received;
};

/* For a rank whose wrapper is staged. Call attachment_close in any case. */
struct attachment attachment_of(struct session *session, const struct rank *rank);
/* The command that runs the wrapper. */
char *attachment_command(const struct attachment *attachment);
/* Starts ssh, which runs the wrapper. An fd of -1 stands for /dev/null. */
bool attachment_connect(struct attachment *attachment, int input_fd, int error_fd,
                        struct error *error);
/* Moves the job's output from `received` to `output`. `more` says whether more may come. */
void attachment_filter(struct attachment *attachment, bool more, struct buffer *output);
/* Adds the job's new output to `output`, without waiting. False at its end. */
bool attachment_receive(struct attachment *attachment, struct buffer *output);
/* What a job is sent when gpufind gets its `count`th signal, which is `number`. */
const char *attachment_signal_for(int number, int count);
/* Without a terminal ssh carries no signals, so they go over the poller's connection. */
bool attachment_signal(struct attachment *attachment, const char *signal);
/* The reason for an end of the output before the greeting. */
void attachment_explain(struct attachment *attachment, struct error *error);
void attachment_explain_lost_signal(const struct attachment *attachment, struct error *error);
/* Hangs up. */
void attachment_close(struct attachment *attachment);

#endif
