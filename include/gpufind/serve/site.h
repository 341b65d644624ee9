/* The server's pages. The poller's thread publishes documents; the HTTP thread asks for pages. */
#ifndef GPUFIND_SERVE_SITE_H
#define GPUFIND_SERVE_SITE_H

#include "gpufind/base/strings.h"

struct site;

struct answer {
    unsigned status;
    const char *type;
    const char *body; /* valid until the next site_answer */
    bool is_document; /* `body` is the whole document, which changes only with `generation` */
    unsigned long generation;
};

struct site *site_new(void);
void site_free(struct site *site);

/* Takes ownership of `document`, the text of a JSON document. */
void site_publish(struct site *site, char *document);
/* `query` holds each parameter's name and then its value. */
struct answer site_answer(struct site *site, const char *path, const struct strings *query);
/* The Content-Security-Policy that lets the page's own script and style, and nothing else, run. */
const char *site_policy(const struct site *site);

#endif
