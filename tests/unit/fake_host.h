/* What a fake machine does: the shell functions of claim/ and job/, and the wrapper, in C. */
#ifndef GPUFIND_TESTS_FAKE_HOST_H
#define GPUFIND_TESTS_FAKE_HOST_H

#include "fake_fleet.h"

/* Carries out a task's call as `user`, and adds what the real script would print. */
void fake_host_call(struct fake_fleet *fleet, struct fake_host *host, const char *user,
                    const struct strings *call, struct sections *output);
void fake_host_list_claims(const struct fake_host *host, const char *user, struct sections *output);
/* Does what the wrappers would have done by now. */
void fake_host_run_jobs(struct fake_host *host);
void fake_host_free(struct fake_host *host);

#endif
