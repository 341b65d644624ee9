/* One run of gpufind batch, on the fake fleet. */
#ifndef GPUFIND_TESTS_FAKE_RUN_H
#define GPUFIND_TESTS_FAKE_RUN_H

#include <stdio.h>

#include "gpufind/batch/runner.h"

#include "fake_fleet.h"

struct run {
    struct fake_client *client;
    FILE *saved; /* the journal's file, which outlives the run */
    struct batch_settings settings;
    struct journal journal;
    struct batch batch;
    struct runner runner;
    enum batch_end end;
};

/* All that the runs have told their users. */
extern struct buffer run_messages;

bool run_parse(const char *lines, struct jobfile *file, struct error *error);
void run_open(struct run *run, struct fake_client *client, const char *lines, FILE *saved,
              enum batch_purpose purpose);
/* Does nothing while the client is stopped. */
void run_step(struct run *run, bool interrupted);
void run_for(struct run *run, double seconds);
enum batch_end run_to_end(struct run *run);
/* As Ctrl-C, unless the run has ended. */
void run_close(struct run *run);
/* As kill -9. */
void run_kill(struct run *run);

#endif
