/* A request's place in one machine's line. It holds no device, and lapses as a lease does. */
#ifndef GPUFIND_FLEET_TICKET_H
#define GPUFIND_FLEET_TICKET_H

#include "gpufind/base/record.h"

/* A link has room for no more UUIDs. */
enum { TICKET_MAX_WANTED = 64 };
/* The ids of one batch's tickets agree in so many characters. */
enum { TICKET_OWNER_LENGTH = 8 };

/* All that its owner wrote is untrusted, and may be NULL or UNKNOWN unless it says otherwise. */
struct ticket {
    char *id;      /* the same on every host where the request waits; never NULL */
    char *file;    /* its name in claim-dir; never NULL */
    char *user;    /* the link's owner; never NULL */
    char *command; /* "run", "claim" or "batch" */
    char *request; /* for people: "2 GPUs with 40G free" */
    char *note;
    long gpus, nodes;
    struct strings wanted; /* the UUIDs of the devices that would do */
    long seconds;          /* the longest that it will hold them */
    long jobs;             /* how many jobs wait behind it, itself included */
    long also_held;        /* the GPUs that its owner has, besides those claimed on this machine */
    double since;          /* by the client's clock */
    char *arrival;         /* milliseconds by the machine's clock, which order the line */
    char *seniority;       /* milliseconds by its owner's clock, the same on every host */
    bool keeps;            /* freed devices are to be kept for it here */
    bool begun;            /* a device has stood idle for it, so nobody passes it any more */
    bool gathers;          /* it keeps devices on some host, which a host's waiter cannot see */

    /* Set by queue_judge. */
    long held;              /* all the GPUs that its owner has */
    long place;             /* from 1, among those that want the same devices */
    struct strings due;     /* the idle devices that are its own to take, or kept for it */
    struct strings awaited; /* devices of shared jobs, which are left to drain for it */
    long ending;            /* how many more of the wanted devices are given back soon */
};

extern const struct schema ticket_schema;

#endif
