/* Every option, defined once. Parsing, help and completion all read this table. */
#ifndef GPUFIND_CLI_OPTIONS_H
#define GPUFIND_CLI_OPTIONS_H

#include "gpufind/config/load.h"
#include "gpufind/fleet/request.h"

/* Each option has one topic, and a command takes the topics that apply to it. */
enum topic {
    TOPIC_GENERAL = 1U << 0U,
    TOPIC_HOSTS = 1U << 1U,
    TOPIC_RULES = 1U << 2U,
    TOPIC_REQUEST = 1U << 3U,
    TOPIC_WAIT = 1U << 4U,
    TOPIC_JSON = 1U << 5U,
    TOPIC_LONG = 1U << 6U,
    TOPIC_PICK = 1U << 7U,
    TOPIC_DOCTOR = 1U << 8U,
    TOPIC_INIT = 1U << 9U,
    TOPIC_MAX_AGE = 1U << 10U,
    TOPIC_INTERVAL = 1U << 11U,
    TOPIC_WATCH = 1U << 12U,
    TOPIC_SLURM = 1U << 13U,
    TOPIC_DURATION = 1U << 14U,
    TOPIC_CLAIM = 1U << 15U,
    TOPIC_RELEASE = 1U << 16U,
    TOPIC_DRY_RUN = 1U << 17U,
    TOPIC_JOB = 1U << 18U,
    TOPIC_RUN = 1U << 19U,
    TOPIC_BATCH = 1U << 20U,
    TOPIC_SERVE = 1U << 21U,
    TOPIC_FROM = 1U << 22U,
};

enum colour { COLOUR_AUTO, COLOUR_ALWAYS, COLOUR_NEVER };

struct options {
    char **words; /* the whole command line */
    const struct command *command;
    struct strings arguments; /* what is neither an option nor the command word */
    bool command_was_named;
    bool request_was_given;

    struct selection selection;
    const char *ssh_config;
    unsigned carrier; /* enum carrier */
    struct request request;
    double wait; /* 0 for no waiting */

    double max_age;
    double interval; /* 0 for the command's default */
    bool watch, bell;

    bool help, version;
    bool json, detailed, quiet, verbose;
    unsigned colour; /* enum colour */
    bool environment, host_only;
    bool raw;
    bool yes;

    double duration; /* 0 for the default */
    const char *at, *note, *devices, *claim;
    bool all, dry_run, detach;
    struct strings job; /* the words after -- */
    struct strings exports, slurm_options;
    const char *folder;
    unsigned policy; /* enum policy, from POLICY_EXCLUSIVE on */
    const char *alpha_text;
    long retries, max_gpus;
    bool fresh, cancel;

    const char *from;
    const char *listen, *password_file;
    struct strings allowed_hosts;
    bool no_auth;
};

enum option_kind {
    OPTION_FLAG,
    OPTION_TEXT,
    OPTION_LIST,   /* each use adds to a struct strings */
    OPTION_CHOICE, /* one of the words in `value` */
    OPTION_COUNT,
    OPTION_REPEATS, /* a count that may be zero */
    OPTION_PERCENT,
    OPTION_SIZE,
    OPTION_TIME,    /* above zero */
    OPTION_AGE,     /* a time that may be zero */
    OPTION_SETTING, /* overrides a key of hosts.conf */
};

struct option_spec {
    const char *name;
    char letter;
    const char *value; /* its name in help; NULL for none */
    enum topic topic;
    enum option_kind kind;
    size_t target; /* an offset in struct options, or an enum key */
    const char *help;
    const char *bare; /* makes the value optional, and stands in for it */
};

extern const struct option_spec option_specs[];
extern const size_t option_spec_count;

/* `value` is NULL where none was given, and must outlive `options`. */
bool option_apply(const struct option_spec *spec, const char *value, struct options *options,
                  struct error *error);
/* Checks the request as a whole, and compiles its model. */
bool options_finish_request(struct options *options, struct error *error);
void options_init(struct options *options);
void options_free(struct options *options);

#endif
