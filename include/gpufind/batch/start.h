/* Carries out one plan: lease the GPUs, send the project, write the journal, launch. */
#ifndef GPUFIND_BATCH_START_H
#define GPUFIND_BATCH_START_H

#include "gpufind/batch/batch.h"
#include "gpufind/claim/acquire.h"
#include "gpufind/claim/renewal.h"
#include "gpufind/job/launch.h"

enum start_stage {
    START_LEASING,
    START_SENDING,
    START_RECORDED, /* the attempts are in the journal; sync it, and call start_launch */
    START_LAUNCHING,
    START_WITHDRAWING,
    START_DONE,
};

enum start_result {
    START_LAUNCHED,    /* or the host did not answer, and the tracker will find out */
    START_UNDONE,      /* the jobs wait again, or were refused */
    START_HOST_FAILED, /* the same, and the host would fail the next start too; see `error` */
};

struct start {
    struct batch *batch;
    enum start_stage stage;
    enum start_result result;
    struct error error;
    double began;
    char *host;
    struct strings uuids; /* of the devices that are being leased */
    struct batch_job **jobs;
    size_t count;

    struct plan plan;
    struct label note;
    struct acquire acquire;
    struct renewal renewal;
    struct job *launched; /* one for each of `jobs` */
    struct launch launch;
    struct changes withdrawal;
    int withdrawals;
};

/* Takes the plan over. */
struct start *start_new(struct batch *batch, struct plan *plan);
/* Does what it can without waiting. Unless `wanted`, a start that has not launched is undone. */
void start_step(struct start *start, bool wanted);
/* For START_RECORDED. If the journal is not `on_disk`, the start is undone instead. */
void start_launch(struct start *start, bool on_disk);
/* At any stage, but only START_DONE leaves nothing on the host. */
void start_free(struct start *start);

#endif
