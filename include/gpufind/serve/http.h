/* HTTP, on a thread of libmicrohttpd's. */
#ifndef GPUFIND_SERVE_HTTP_H
#define GPUFIND_SERVE_HTTP_H

#include "gpufind/serve/access.h"
#include "gpufind/serve/site.h"

struct http;

/* Takes the listener over. NULL where the library would not start. */
struct http *http_start(struct access *access, struct site *site);
/* Cuts the connections that have taken too long over a request. Call it about once a second. */
void http_close_slow_clients(struct http *http);
void http_stop(struct http *http);

#endif
