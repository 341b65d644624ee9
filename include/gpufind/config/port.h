/* The values of --port: [LOCAL:]REMOTE. */
#ifndef GPUFIND_CONFIG_PORT_H
#define GPUFIND_CONFIG_PORT_H

#include "gpufind/base/error.h"

struct port_pair {
    long local, remote;
};

/* A zeroed list is empty and ready. The owner frees `items`. */
struct port_list {
    struct port_pair *items;
    size_t count;
};

bool port_list_add(struct port_list *list, const char *text, struct error *error);

#endif
